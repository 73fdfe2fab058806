//! How much each preset measures.

use std::ops::Range;
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// Only shows that the benchmark works
    Smallest,
    Quick,
    Full,
}

pub struct Size {
    /// The numbers of armed watches at which cost is measured.
    pub steps: &'static [usize],
    pub namespaces: usize,
    pub many_namespaces: usize,
    pub unrelated_pods: usize,
    pub events: usize,
    pub samples: usize,
    pub peer_samples: usize,
    pub idle: Duration,
    pub release_members: usize,
    pub release_samples: usize,
    /// The number of warning Events in the watch's namespace, and again in others.
    pub warnings: usize,
    pub config_maps: usize,
    pub wide: WideSize,
}

pub struct WideSize {
    /// The numbers of pods in the small workload and in the large one.
    pub pods: [usize; 2],
    /// The number of pods that change in one measure. It is below the small size, and at most half the large one.
    pub events: usize,
    /// The two sides of a comparison take this many turns each, so that the machine's drift falls on both.
    pub turns: usize,
    /// The numbers of Deployments in the small selector and in the large one.
    pub members: [usize; 2],
    pub changed_members: usize,
    /// The number of watches that share the large Deployment.
    pub crowd: usize,
    pub verdict_samples: usize,
    /// The load goes on for this long after those samples. Only one that outlasts the Lease can show that it is kept.
    pub lasting_load: Duration,
}

impl WideSize {
    /// Splits the numbers below `count` among the turns.
    pub fn turns_of(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let turns = self.turns;
        (0..turns).map(move |turn| turn * count / turns..(turn + 1) * count / turns)
    }
}

const FULL: Size = Size {
    steps: &[1000, 2500, 5000, 10_000],
    namespaces: 100,
    many_namespaces: 1000,
    unrelated_pods: 20_000,
    events: 2000,
    samples: 400,
    peer_samples: 21,
    idle: Duration::from_secs(70),
    release_members: 200,
    release_samples: 7,
    warnings: 2000,
    config_maps: 3000,
    wide: WideSize {
        pods: [300, 3000],
        events: 280,
        turns: 4,
        members: [100, 1000],
        changed_members: 100,
        crowd: 200,
        verdict_samples: 15,
        lasting_load: Duration::from_secs(30),
    },
};

const QUICK: Size = Size {
    steps: &[1000, 2000],
    namespaces: 20,
    many_namespaces: 100,
    unrelated_pods: 2000,
    events: 1000,
    samples: 100,
    peer_samples: 5,
    idle: Duration::from_secs(10),
    release_members: 20,
    release_samples: 3,
    warnings: 500,
    config_maps: 300,
    wide: WideSize {
        pods: [100, 600],
        events: 80,
        turns: 2,
        members: [20, 200],
        changed_members: 20,
        crowd: 20,
        verdict_samples: 5,
        lasting_load: Duration::from_secs(15),
    },
};

const SMALLEST: Size = Size {
    steps: &[10, 20],
    namespaces: 2,
    many_namespaces: 5,
    unrelated_pods: 20,
    events: 20,
    samples: 5,
    peer_samples: 1,
    idle: Duration::from_secs(1),
    release_members: 3,
    release_samples: 1,
    warnings: 20,
    config_maps: 20,
    wide: WideSize {
        pods: [8, 24],
        events: 4,
        turns: 1,
        members: [2, 6],
        changed_members: 2,
        crowd: 3,
        verdict_samples: 2,
        lasting_load: Duration::from_millis(100),
    },
};

impl Preset {
    pub fn size(self) -> &'static Size {
        match self {
            Self::Smallest => &SMALLEST,
            Self::Quick => &QUICK,
            Self::Full => &FULL,
        }
    }
}
