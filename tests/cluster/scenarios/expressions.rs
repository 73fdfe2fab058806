//! CEL expressions on a custom resource.

use serde_json::{Value, json};

use crate::support::config_maps::CONFIG_MAP;
use crate::support::merged;
use crate::support::objects::Object;
use crate::support::test_env::TestEnv;

fn judged_by(object: &Object, expressions: Value) -> Value {
    merged(object.reference(), json!({"expressions": expressions}))
}

/// In the form that Flux's health checks take for a cert-manager Certificate.
fn flux_health_check() -> Value {
    let all = |kind: &str, status: &str| {
        format!(
            "status.conditions.filter(e, e.type == '{kind}')\
             .all(e, e.observedGeneration == metadata.generation && e.status == '{status}')"
        )
    };
    json!({"inProgress": all("Issuing", "True"), "failed": all("Ready", "False"), "current": all("Ready", "True")})
}

fn report(certificate: &Object, generation: u64, issuing: &str, ready: &str) {
    certificate.report(&[
        json!({"type": "Issuing", "status": issuing, "observedGeneration": generation}),
        json!({"type": "Ready", "status": ready, "observedGeneration": generation}),
    ]);
}

#[test]
fn an_expression_reads_all_of_an_object_that_was_cached_without_it_and_opens_no_stream() {
    let env = TestEnv::unserved();
    let controller = env.start_controller(&[]);
    let flag = env.object(CONFIG_MAP, "flag");
    flag.create(json!({"data": {"value": "1"}}));
    let _plain = env.arm(json!({"target": flag.reference()}));

    let target = judged_by(&flag, json!({"current": "data.value == '1' || data.value == '3'"}));
    let mut watch = env.arm(json!({"target": target}));
    assert_eq!(controller.metric("rolloutwatch_streams{"), 1.);

    flag.patch(json!({"data": {"value": "2"}}));
    watch.waits_naming(&["is false"]);
    flag.patch(json!({"data": {"value": "3"}}));
    watch.ends("RolledOut");
}

#[test]
fn a_flux_health_check_works_unchanged() {
    let env = TestEnv::shared();
    for (ready, verdict) in [("True", "RolledOut"), ("False", "TargetFailed")] {
        let certificate = env.widget(&verdict.to_lowercase());
        report(&certificate, 1, "False", "True");
        let target = judged_by(&certificate, flux_health_check());
        let mut watch = env.arm(json!({"target": target, "failureGracePeriod": "0s"}));

        certificate.edit_to_generation(2);
        // `failed` holds here too, but `inProgress` is tried first.
        report(&certificate, 2, "True", "False");
        watch.waits_naming(&["inProgress"]);
        report(&certificate, 2, "False", ready);

        watch.ends(verdict);
    }
}

#[test]
fn a_missing_field_is_named_and_waited_for() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let target = judged_by(
        &widget,
        json!({"current": "status.phase == 'Up'", "failed": "status.brokne"}),
    );
    let mut watch = env.watch(json!({"target": target, "baseline": "None"}));
    watch.waits_naming(&["status.phase is missing", "status.brokne is missing"]);

    widget.patch_status(json!({"phase": "Up"}));

    watch.ends("RolledOut");
}

#[test]
pub fn a_syntax_error_ends_the_run_with_its_field_and_position() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let broken = judged_by(&widget, json!({"current": "spec.size ==\n  == 1"}));

    for (spec, field) in [
        (json!({"target": broken}), "spec.target.expressions.current"),
        (
            json!({"target": widget.reference(), "requires": [broken]}),
            "spec.requires[0].expressions.current",
        ),
    ] {
        let message = env.refusal(spec);
        assert!(
            message.contains(field) && message.contains("line 2, column 3"),
            "{message}"
        );
    }
}

#[test]
pub fn a_runaway_expression_is_refused_while_another_watch_carries_on() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    widget.patch_status(json!({"items": (0..2000).collect::<Vec<_>>()}));
    let mut bystander = env.arm(json!({"target": widget.reference()}));

    let current = "status.items.all(a, status.items.all(b, status.items.all(c, a + b + c >= 0)))";
    let mut runaway = env.watch(json!({"target": judged_by(&widget, json!({"current": current}))}));
    widget.edit_to_generation(2);
    bystander.until_started();

    runaway.ends("InvalidSpec").assert_mentions(&["limit"]);
    widget.report_ready("True", 2);
    bystander.ends("RolledOut");
}
