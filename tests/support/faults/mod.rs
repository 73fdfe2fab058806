//! Fault injection, and the check that a disturbed run ends as an undisturbed one does.
//!
//! A [`fixture::Fixture`] connects the program under test through a [`proxy::FaultProxy`]. A [`case::RunCase`] drives
//! one run on one of the [`targets`], and pauses at a stage for the fault. A [`matrix::RunMatrix`] holds many such
//! cases, across kinds of target and stages.

pub mod case;
pub mod exchange;
pub mod fixture;
pub mod matrix;
pub mod proxy;
pub mod targets;
