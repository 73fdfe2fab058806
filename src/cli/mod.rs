//! The commands and their display.

mod args;
mod check;
mod child;
mod commands;
mod connect;
mod details;
mod display;
mod documents;
mod error;
mod manifest;
#[cfg(feature = "controller")]
mod operator;
mod output;
mod selector;
mod spec;
mod standalone;
mod stored;
mod target;
mod types;

pub use commands::main;
