//! The tests of the engine as a whole, in virtual time.

mod any_input;
mod caches;
mod deadlines;
mod in_flight;
mod script;
mod seeded;
mod stages;
