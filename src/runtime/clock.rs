//! The wall clock, and waiting.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

/// The time, as precisely as a status stores it.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// Sleeps until that time by the wall clock, or for ever.
pub async fn sleep_until(at: Option<Timestamp>) {
    let Some(at) = at else {
        return std::future::pending().await;
    };
    // The wall clock may be set or the machine suspended, so a long sleep is taken in parts.
    while let Ok(left) = Duration::try_from(at.duration_since(now()))
        && !left.is_zero()
    {
        tokio::time::sleep(left.min(Duration::from_secs(60))).await;
    }
}

/// Shortens a delay by up to a quarter, so that many retries do not come at once.
pub fn with_jitter(delay: Duration) -> Duration {
    delay.mul_f64(0.75 + fastrand::f64() / 4.0)
}
