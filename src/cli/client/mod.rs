//! The command line's client, which reads a kubeconfig and logs in as kubectl does.
//!
//! kube's own client runs an exec plugin three times, tells it of a terminal that is not there, and never runs it again
//! after a 401. It also refuses X.509 version 1 certificates, sends a token file's newline, and panics on a token that
//! is no valid header.

mod credential;
mod error;
pub mod kubeconfig;
mod plugin;
mod pool;
mod tls;
mod transport;

pub use error::{CredentialError, KubeconfigError};
pub use transport::connect;
