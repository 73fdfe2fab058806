//! Tells the administrator's sinks of each verdict, at least once.
//!
//! The write that stores a verdict also stores its notification, in `status.run.notifications`. Only then does the leader
//! send it, and a further write takes it out again. So a leader may die at any moment, and the next one sends what is
//! left under the same id.
//!
//! The [`Notifier`] keeps an outbox for each watch that needs one. It hands what is due to a task for each sink, which has
//! a queue of its own and reports back when it is done with a message.

mod dispatcher;
mod message;
mod notifier;
mod outbox;
mod queue;
mod sender;
mod sink;

pub use dispatcher::DeliveryReport;
pub use notifier::Notifier;
pub use sender::is_logged_by_client;
pub use sink::{Sink, SinkFormat, SinkUrl, parse_url};
