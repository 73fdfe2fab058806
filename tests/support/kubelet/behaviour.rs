//! What a simulated container does, as chosen by its image's tag or its pod's annotation.

use serde_json::Value;

/// A pod annotation that stands in for the tags of all its images. It may change at any time.
pub const BEHAVIOUR: &str = "test.rolloutwatch.io/behaviour";

pub const HELP: &str = "\
Pods run nothing. Words in an image's tag, joined by dots, say how they behave:
  app:2                    becomes ready (in a Job or an init container: exits 0)
  app:2.slow-5             becomes ready after 5 seconds
  app:2.held               runs, but is never ready and never finishes
  app:2.unschedulable      finds no node
  app:2.unpullable         ErrImagePull and ImagePullBackOff
  App:2                    InvalidImageName
  app:2.misconfigured      CreateContainerConfigError
  app:2.exits-3            exits with code 3, every time
  app:2.exits-3.after-5    the same, after being ready for 5 seconds
  app:2.crashes-2          exits twice (with code 1, or that of exits-N), then stays up
  app:2.overflows          is evicted after 3 seconds, for filling its emptyDir
  app:2.lingers            never finishes terminating
A liveness or startup probe on port 81 fails. A volume needs its Secret or ConfigMap, and every sysctl is forbidden.
To change one pod's behaviour, or release it:
  kubectl annotate --overwrite pod/NAME test.rolloutwatch.io/behaviour=ready";

pub struct Behaviour<'a>(&'a str);

impl<'a> Behaviour<'a> {
    pub fn of(pod: &'a Value, container: &'a Value) -> Self {
        let tag = || {
            container["image"]
                .as_str()?
                .split('@')
                .next()?
                .rsplit_once(':')
                .map(|(_, tag)| tag)
        };
        Self(
            pod["metadata"]["annotations"][BEHAVIOUR]
                .as_str()
                .or_else(tag)
                .unwrap_or_default(),
        )
    }

    /// Whether any of the pod's containers has the word.
    pub fn pod_is(pod: &Value, word: &str) -> bool {
        crate::support::items(&pod["spec"]["containers"])
            .iter()
            .any(|container| Behaviour::of(pod, container).is(word))
    }

    pub fn is(&self, word: &str) -> bool {
        self.0.split('.').any(|found| found == word)
    }

    /// The N of `word-N`.
    pub fn number(&self, word: &str) -> Option<i64> {
        self.0
            .split('.')
            .find_map(|found| found.strip_prefix(word)?.strip_prefix('-')?.parse().ok())
    }

    /// How the container's present life ends, if it does.
    pub fn exit_code(&self, restarts: i64, runs_to_completion: bool) -> Option<i64> {
        let usual = (runs_to_completion && !self.is("held")).then_some(0);
        match self.number("crashes") {
            Some(crashes) if restarts < crashes => self.number("exits").or(Some(1)),
            Some(_) => usual,
            None => self.number("exits").or(usual),
        }
    }
}
