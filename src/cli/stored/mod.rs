//! `create` and `wait`: the commands for watches that the controller runs.

mod create;
mod stage;
mod wait;
mod waiter;

pub use create::create;
pub use wait::wait;
