//! A rule names a kind as `Kind.group`.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct KindName<'a> {
    /// The core group is empty.
    pub group: &'a str,
    /// This is `*` for every kind of the group.
    pub kind: &'a str,
}

impl<'a> KindName<'a> {
    pub const fn new(group: &'a str, kind: &'a str) -> Self {
        Self { group, kind }
    }

    pub fn parse(text: &'a str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self { group, kind }
    }

    pub fn whole_group(self) -> Self {
        Self { kind: "*", ..self }
    }
}

impl PartialEq for KindName<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.group == other.group && self.kind.eq_ignore_ascii_case(other.kind)
    }
}

impl fmt::Display for KindName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => f.write_str(self.kind),
            group => write!(f, "{}.{group}", self.kind),
        }
    }
}
