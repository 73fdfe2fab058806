//! How the thread that holds the Lease tells the thread that judges whether it may write.

use tokio::{sync::watch, time::Instant};

#[derive(Clone)]
pub enum Leadership {
    /// There is no election.
    Always,
    /// While the process leads, this has the time until which it may write.
    Elected(watch::Receiver<Option<Instant>>),
}

impl Leadership {
    pub fn is_leader(&self) -> bool {
        match self {
            Self::Always => true,
            Self::Elected(deadline) => deadline.borrow().is_some(),
        }
    }

    /// This is asked before each write, because a process that was frozen wakes up before its timers do.
    pub fn may_write(&self) -> bool {
        match self {
            Self::Always => true,
            Self::Elected(deadline) => deadline.borrow().is_some_and(|deadline| Instant::now() < deadline),
        }
    }

    /// Waits until the Lease has been taken or lost.
    pub async fn changed(&mut self) {
        if let Self::Elected(deadline) = self
            && deadline.changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }
}
