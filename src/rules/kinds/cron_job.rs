//! A CronJob does nothing until its next schedule, so an edit is complete once it is stored.

use crate::{
    json::Json,
    rules::{assessment::Assessment, rule::Rule, subject::Subject},
};

pub const RULE: Rule = Rule {
    group: "batch",
    kind: "CronJob",
    reads: Some(&["spec.suspend", "status"]),
    assess,
    ..Rule::STATUSLESS
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let is_idle = json.list("status.active").is_empty() && !json.flag("spec.suspend");
    let last_failed = is_idle && json.time("status.lastSuccessfulTime") < json.time("status.lastScheduleTime");
    Assessment {
        remark: last_failed.then_some("its last Job did not succeed"),
        ..Assessment::new(true, "it exists, and an edit applies to its next Job")
    }
}
