//! What the arguments of a kubectl, oc or Helm command say: what it releases, and where it goes.

mod command;
mod destination;
mod divergence;
mod flags;

pub use command::{ManifestSources, Released, Tool, ToolCommand};
pub use destination::Destination;
pub use divergence::divergences;
