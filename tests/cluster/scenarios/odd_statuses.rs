//! Statuses that follow no convention are never taken for success, and break nothing.

use serde_json::json;

use crate::support::objects::WIDGET;
use crate::support::test_env::TestEnv;

#[test]
fn a_kind_with_no_signal_waits_and_asks_for_a_condition() {
    let env = TestEnv::shared();
    let widget = env.object(WIDGET, "cache");
    widget.create(json!({"spec": {}}));

    let mut watch = env.watch(json!({"target": widget.reference(), "baseline": "None"}));

    watch.waits_naming(&["condition"]);
}

#[test]
fn odd_shapes_wait_and_then_clear() {
    let ready = |status, generation| json!([{"type": "Ready", "status": status, "observedGeneration": generation}]);
    let shapes = [
        json!("fine"),
        json!([1, 2]),
        json!(7),
        json!({"conditions": "Ready"}),
        json!({"conditions": {"Ready": 7}}),
        json!({"conditions": [null, 7, "Ready", [], {}, {"type": 7}, {"type": "Ready"}]}),
        json!({"conditions": ready(json!({"is": "True"}), json!(1))}),
        json!({"conditions": ready(json!("True"), json!(-1))}),
        json!({"conditions": ready(json!("False"), json!(1e300)), "observedGeneration": [1]}),
        json!({"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "noon", "reason": 7}]}),
        json!({"conditions": [{"type": "Ready", "status": "False", "message": "é\u{0}\n".repeat(30_000)}]}),
    ];
    let env = TestEnv::shared();

    for (index, shape) in shapes.into_iter().enumerate() {
        let widget = env.object(WIDGET, &format!("shape-{index}"));
        widget.create(json!({"spec": {}}));
        widget.patch_status(shape);
        let mut watches = [widget.reference(), widget.by_ready_condition()]
            .map(|target| env.watch(json!({"target": target, "baseline": "None"})));
        for watch in &mut watches {
            let report = watch.waits("Started", |report| report.is("Started"));
            assert!(
                report.0.to_string().len() < 32_768,
                "the status of {} grew with its target's",
                widget.name
            );
        }

        widget.patch_status(json!({"conditions": ready(json!("True"), json!(1)), "observedGeneration": 1}));
        for watch in &mut watches {
            watch.ends("RolledOut");
        }
    }
}
