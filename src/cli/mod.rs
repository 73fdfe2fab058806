//! The commands and their display.

mod args;
mod blocking;
mod check;
mod child;
mod ci_commands;
mod client;
mod commands;
mod connect;
mod descendants;
mod details;
mod display;
mod documents;
mod ending;
mod error;
mod finish;
mod history;
mod kubectl_flags;
mod manifest;
#[cfg(feature = "controller")]
mod operator;
mod output;
mod release;
mod release_error;
mod rule_files;
mod schema;
mod selector;
mod signals;
#[cfg(feature = "controller")]
mod sinks_file;
mod spec;
mod standalone;
mod stored;
mod target;
mod tool;
mod types;
mod user_command;

pub use commands::main;
