//! Runs the real engine against a simulated cluster, in virtual time.
//!
//! A seed gives a `history`: a watch, what happens to its targets, and the faults that strike meanwhile. The history
//! is built around its verdict, so the `oracle` never asks the engine what is right. `world` plays it on a simulated
//! `apiserver`, whose objects come from `models`. `network` stands in for `runtime`, and `process` for the controller.
//!
//! The files under `tests` use the same world for scripted cases. `monitoring` is a world for a monitor and its watches.
//! `bench` measures the engine with no world at all.

mod apiserver;
mod bench;
mod faults;
mod history;
mod models;
#[cfg(feature = "controller")]
mod monitoring;
mod network;
mod oracle;
mod process;
mod tests;
mod world;
