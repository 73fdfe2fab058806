//! The means to disturb runs, and to tell whether they ended as undisturbed ones do.
//!
//! A [`rig::Rig`] connects the program under test through a [`wire::Wire`] that can be broken. A [`part::Part`] plays
//! one run on one of the [`targets`], pausing at a stage for the fault; a [`troupe::Troupe`] is all of those at once.

pub mod part;
pub mod rig;
pub mod targets;
pub mod troupe;
pub mod wire;
