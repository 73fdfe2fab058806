//! The two ways to run a spec. Every scenario takes the first, and a few take both.

/// The module in which `tests/cluster` runs some tests a second time.
const COMMAND_LINE_MODULE: &str = "standalone::";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A RolloutWatch object, in a cluster where the chart is installed.
    Controller,
    /// `rolloutwatch run` or `status`, in a cluster that has nothing of RolloutWatch.
    CommandLine,
}

impl Route {
    /// The running test's. Rust names each test's thread after the test's path.
    pub fn current() -> Self {
        let standalone = std::thread::current()
            .name()
            .is_some_and(|test| test.starts_with(COMMAND_LINE_MODULE));
        if standalone {
            Self::CommandLine
        } else {
            Self::Controller
        }
    }

    /// How advice spells a setting on this route.
    pub fn spells(self, field: &'static str, flag: &'static str) -> &'static str {
        match self {
            Self::Controller => field,
            Self::CommandLine => flag,
        }
    }
}
