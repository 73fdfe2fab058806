//! Fault injection, and the check that a disturbed run ends as an undisturbed one does.
//!
//! A [`fixture::Fixture`] connects the program under test through a [`proxy::FaultProxy`]. A [`case::RunCase`] drives
//! one run on one of the [`targets`], and pauses at a stage for the fault. A [`matrix::RunMatrix`] holds a case for
//! each kind of target and each stage.

pub mod case;
pub mod exchange;
pub mod fixture;
pub mod matrix;
pub mod proxy;
pub mod targets;
