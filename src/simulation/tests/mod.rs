//! The tests of the engine as a whole, in virtual time.

mod any_input;
mod caches;
mod commands;
mod custom_resources;
mod deadlines;
mod ended;
mod gallery;
mod in_flight;
#[cfg(feature = "controller")]
mod monitored_operators;
#[cfg(feature = "controller")]
mod monitors;
mod pods;
mod releases;
mod script;
mod seeded;
mod stages;
mod standby;
mod whole_objects;
mod wide;
