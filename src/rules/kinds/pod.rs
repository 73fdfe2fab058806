//! This rule judges a pod that is itself the target.

use crate::{
    api::Reason,
    rules::{
        assessment::{Assessment, FailurePolicy, Finding, Verdict},
        condition::Condition,
        revision,
        rule::Rule,
        subject::Subject,
        workload::{self, Pod},
    },
};

pub const RULE: Rule = Rule {
    kind: "Pod",
    reads: Some(&[]),
    revision: revision::of_images,
    assess,
    ..Rule::ANY
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let Some(pod) = Pod::new(subject.object, true) else {
        return Assessment::with(Verdict::Unknown, "it is no pod");
    };
    let facts = pod.facts;
    let mut assessment = match facts.phase {
        // The kubelet gives a deleted pod a final phase, which shows only how its containers handled the signal.
        _ if pod.object.deletion.is_some() && !facts.runs_once => Assessment::new(false, "it is being deleted"),
        "Succeeded" if !facts.disrupted => Assessment {
            finished: true,
            ..Assessment::new(true, "Succeeded")
        },
        phase @ ("Succeeded" | "Failed") => {
            let cause = match phase {
                "Failed" => pod.diagnose(subject.now).unwrap_or_else(|| pod.finding("Failed", "")),
                _ => pod.finding("Stopped", "it exited with code 0, but only after it was told to stop"),
            };
            let cause = Finding { advice: "", ..cause }.failure(
                Reason::PodFailed,
                FailurePolicy::Immediate,
                format_args!("{} failed", pod.object.uid),
            );
            Assessment {
                findings: vec![cause],
                ..Assessment::new(false, phase)
            }
        }
        phase => {
            let ready = phase == "Running" && facts.ready;
            let mut assessment = Assessment::new(
                ready,
                format!("{phase} and {}", if ready { "ready" } else { "not ready" }),
            );
            assessment.require(!facts.runs_once, || {
                "its restartPolicy says that it runs to completion; to wait for less, use the condition Ready".into()
            });
            assessment
        }
    };
    workload::diagnose_pods(&mut assessment, subject, &[pod]);
    match Condition::find(subject.json, "Ready") {
        Some(ready) if !facts.has_ended() => assessment.resting_on(ready),
        _ => assessment,
    }
}
