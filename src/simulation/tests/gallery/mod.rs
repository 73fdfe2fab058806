//! Every verdict and every common wait, as a user reads it. The files in `snapshots` are meant to be read as a whole.
//!
//! After a change of wording, `INSTA_UPDATE=always make test TEST_ARGS='--lib gallery'` rewrites them.

mod objects;
mod releases;
mod rollouts;

use std::fmt::Write;

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::{Reason, RolloutWatchStatus},
    rules::testing::merged,
    simulation::faults::{FaultKind, SECOND},
    text,
};

/// With `M:SS  Reason: ` before it, a cause of this length fills two lines of a narrow CI log.
const LONGEST_CAUSE: usize = 140;

/// One snapshot, which has the messages of several scenes.
#[derive(Default)]
struct Page(String);

/// One run. Each step that changes its message adds that to the page.
struct Scene<'a> {
    page: &'a mut Page,
    script: Script,
    last_line: String,
}

impl Page {
    /// The default target is `Deployment/api`.
    fn scene(&mut self, title: &str, spec: Value) -> Scene<'_> {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "api", "namespace": "shop"});
        self.scene_of(title, merged(json!({"target": target}), spec))
    }

    fn scene_of(&mut self, title: &str, spec: Value) -> Scene<'_> {
        let mut script = Script::without_watch();
        for (api_version, kind) in objects::KINDS {
            script.world.apiserver.serve(api_version, kind, true);
        }
        script.watch = script.world.create_watch(&spec, RolloutWatchStatus::default());
        writeln!(self.0, "\n# {title}").unwrap();
        Scene {
            page: self,
            script,
            last_line: String::new(),
        }
    }
}

impl Scene<'_> {
    /// Makes these the objects of the cluster, and shows nothing.
    fn given(mut self, objects: &[Value]) -> Self {
        self.script.apply(objects);
        self
    }

    fn then(self, objects: &[Value]) -> Self {
        self.given(objects).shown()
    }

    fn after(mut self, seconds: i64) -> Self {
        self.script.pass(seconds);
        self.shown()
    }

    fn during(mut self, fault: FaultKind) -> Self {
        self.script.begin_fault(fault);
        self
    }

    #[track_caller]
    fn is(self, reason: Reason) {
        assert_eq!(self.script.status().reason, reason, "{}", self.page.0);
    }

    fn shown(mut self) -> Self {
        let status = self.script.status();
        let line = format!("{}: {}", status.reason, status.message);
        assert!(text::first_sentence(&status.message).len() <= LONGEST_CAUSE, "{line}");
        if line != self.last_line {
            let seconds = self.script.world.now / SECOND;
            writeln!(self.page.0, "{}:{:02}  {line}", seconds / 60, seconds % 60).unwrap();
            for member in self.members().iter().filter(|_| status.done_at.is_some()) {
                writeln!(self.page.0, "        {member}").unwrap();
            }
            self.last_line = line;
        }
        self
    }

    fn members(&self) -> Vec<String> {
        let members = self.script.world.members(self.script.watch).iter();
        members
            .map(|member| format!("{} {}/{}: {}", member.result, member.kind, member.name, member.message))
            .collect()
    }
}

#[test]
fn every_reason_of_the_reference_has_a_scene() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/src/simulation/tests/gallery/snapshots");
    let files = std::fs::read_dir(directory).unwrap();
    let gallery: String = files
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    let api = include_str!("../../../api/status.rs");
    let (_, variants) = api.split_once("pub enum Reason {").unwrap();
    let (variants, _) = variants.split_once('}').unwrap();
    let reasons = variants.lines().filter_map(|line| line.trim().strip_suffix(','));
    // The CRD gives the first as a default, and the second stands for the reasons of later releases.
    let reasons: Vec<&str> = reasons
        .filter(|reason| !["WaitingForController", "Other"].contains(reason) && !reason.contains(' '))
        .collect();
    assert!(reasons.len() > 20, "{reasons:?}");
    for reason in reasons {
        assert!(gallery.contains(&format!("  {reason}: ")), "no scene shows {reason}");
    }
}
