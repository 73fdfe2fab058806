//! A start signal is something whose change starts a rollout, though the revision stays the same.

use std::borrow::Cow;

use serde_json::Value;

use crate::hash;

#[derive(Clone, Debug, PartialEq)]
pub struct StartSignal {
    /// A baseline is compared only with the signal of the same name, so a rule that gains or loses a signal starts
    /// nothing. A signal that comes to hash something else needs another name.
    pub name: SignalName,
    /// This text says what a change of the signal means, such as "its generation rose".
    pub meaning: Cow<'static, str>,
    pub state: SignalState,
    /// A weak signal changes with scaling, or with trouble that has another cause. It starts no member of a release.
    pub is_weak: bool,
    /// The signal is read from related objects. Their streams may be ahead of the object's own.
    pub is_related: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignalName {
    /// The signals of release 0.1.0 are known by their place in the stored record.
    Place(u8),
    Text(Cow<'static, str>),
}

/// The texts are fingerprints.
#[derive(Clone, Debug, PartialEq)]
pub enum SignalState {
    /// It is a start if the baseline has another fingerprint.
    Is(String),
    /// The value is absent. Only its first or next value can be a start.
    Unset,
    /// A check does not hold. That is no start, and it is one when the check next holds.
    Off,
    /// The objects behind the signal cannot be read now.
    Unreadable,
}

impl StartSignal {
    pub fn at(place: u8, meaning: &'static str, value: impl Into<Value>) -> Self {
        Self {
            name: SignalName::Place(place),
            meaning: meaning.into(),
            state: SignalState::of(&value.into()),
            is_weak: false,
            is_related: false,
        }
    }

    pub fn named(
        name: impl Into<Cow<'static, str>>,
        meaning: impl Into<Cow<'static, str>>,
        state: SignalState,
    ) -> Self {
        Self {
            name: SignalName::Text(name.into()),
            meaning: meaning.into(),
            state,
            is_weak: false,
            is_related: false,
        }
    }

    pub fn weak(self) -> Self {
        Self { is_weak: true, ..self }
    }

    pub fn related(self) -> Self {
        Self {
            is_related: true,
            ..self
        }
    }

    /// Returns what a baseline records of the signal, which is empty if it cannot be read.
    pub fn fingerprint(&self) -> &str {
        match &self.state {
            SignalState::Is(fingerprint) => fingerprint,
            SignalState::Unset | SignalState::Off => "-",
            SignalState::Unreadable => "",
        }
    }
}

impl SignalState {
    pub fn of(value: &Value) -> Self {
        Self::Is(hash::of_json(value))
    }

    pub fn holding(holds: bool) -> Self {
        if holds { Self::Is("+".into()) } else { Self::Off }
    }
}
