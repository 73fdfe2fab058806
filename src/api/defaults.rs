//! Fields that hold their default are left out when an object is serialized.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
