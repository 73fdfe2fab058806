//! The Lease and the probes run on a thread of their own, so that no amount of judging can hold them up.

use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot,
    task::JoinHandle,
};

/// The thread ends when this is dropped.
pub struct SideThread {
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

impl SideThread {
    pub fn start() -> std::io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("lease-and-probes".into());
        thread.spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Self {
            runtime: handle,
            _stop: stop,
        })
    }

    /// A client does its work on the thread that made it, so the one for the Lease must be made in here too.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.runtime.spawn(work)
    }
}
