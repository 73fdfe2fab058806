//! One watch on several objects: `requires`, `absent` and `exclude`.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::WIDGET;
use crate::support::proxies::Proxy;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

fn whole(proxy: &Proxy) -> Value {
    let current = "status.activeBackends == size(spec.backends) && status.?obsoleteBackends.orValue(0) == 0";
    json!({
        "target": merged(proxy.object.reference(), json!({"expressions": {"current": current}})),
        "requires": [proxy.deployment.reference(), proxy.services()],
        "stableFor": "0s",
    })
}

#[test]
pub fn a_proxy_is_ready_with_its_backends_its_deployment_and_its_services() {
    let env = TestEnv::shared();
    let proxy = env.proxy();
    let mut watch = env.arm(whole(&proxy));

    proxy.add_backend();
    watch.waits_as("Progressing");
    proxy.service.patch(json!({"spec": {"selector": {"app": "nothing"}}}));
    watch.waits_naming(&["app=nothing"]);
    proxy.report_backends(2, 0);
    watch.waits("only the Service to be left", |report| {
        report.message().starts_with("Service") && report.mentions("public") && !report.mentions("is false")
    });
    proxy.service.patch(json!({"spec": {"selector": {"app": "edge"}}}));

    watch.ends("RolledOut");
}

#[test]
fn a_proxy_times_out_naming_whichever_part_is_not_ready() {
    type Fault = fn(&Proxy);
    let faults: [(Fault, [u64; 2], &str); 4] = [
        (|_| (), [1, 0], "activeBackends"),
        (|_| (), [2, 1], "obsoleteBackends"),
        (|proxy| proxy.deployment.set_image("edge:2.held"), [2, 0], "Deployment"),
        (
            |proxy| drop(proxy.service.patch(json!({"spec": {"selector": {"app": "nothing"}}}))),
            [2, 0],
            "public",
        ),
    ];
    repeat_if_late(15, |window| {
        let mut runs = Vec::new();
        for (fault, [active, obsolete], culprit) in faults {
            let env = TestEnv::shared();
            let proxy = env.proxy();
            fault(&proxy);
            let timer = window.start();
            let mut watch = env.arm(merged(whole(&proxy), json!({"timeout": window.to_string()})));
            proxy.add_backend();
            proxy.report_backends(active, obsolete);
            timer.check()?;
            watch.until_started();
            runs.push((env, watch, culprit));
        }

        for (_env, mut watch, culprit) in runs {
            watch.ends("TimedOut").assert_mentions(&[culprit]);
        }
        Ok(())
    });
}

#[test]
pub fn one_operator_rolls_and_then_all_must_settle() {
    let env = TestEnv::shared();
    let [apiserver, console, insights] = ["apiserver", "console", "insights"].map(|name| env.operator(name));
    insights.set("Available", "False");
    let others = merged(env.all_operators(), json!({"exclude": [insights.name]}));
    let mut watch = env.arm(json!({"target": apiserver.reference(), "requires": [others], "stableFor": "1s"}));

    console.set("Progressing", "True");
    apiserver.report(&[json!({"type": "Progressing", "status": "True", "message": "at revision 9"})]);
    watch.waits_naming(&["at revision 9"]);
    apiserver.set("Progressing", "False");
    watch.waits("only the console to be left", |report| {
        report.mentions(&console.name) && !report.mentions("revision 9")
    });
    console.set("Progressing", "False");

    watch.ends("RolledOut");
}

#[test]
fn a_change_to_a_requirement_is_no_start() {
    repeat_if_late(5, |window| {
        let env = TestEnv::shared();
        let [apiserver, console] = ["apiserver", "console"].map(|name| env.operator(name));
        let requires = [env.all_operators()];
        let timer = window.start();
        let mut watch =
            env.arm(json!({"target": apiserver.reference(), "requires": requires, "startTimeout": window.to_string()}));

        console.set("Progressing", "True");
        console.set("Progressing", "False");
        timer.check()?;

        watch.ends("NeverStarted");
        Ok(())
    });
}

#[test]
fn an_excluded_member_does_not_hold_the_run() {
    let env = TestEnv::shared();
    let [_, broken] = ["sound", "broken"].map(|name| env.widget(name));
    broken.report_ready("False", 1);
    let spec = json!({"target": WIDGET.selector(json!({"tier": "front"})), "baseline": "None", "stableFor": "0s"});

    env.watch(spec.clone()).waits_naming(&["broken"]);
    env.watch(merged(spec, json!({"target": {"exclude": ["broken"]}})))
        .ends("RolledOut");
}

#[test]
fn an_absent_target_is_waited_for_until_its_finalizer_is_gone() {
    let env = TestEnv::shared();
    let legacy = env.widget("legacy");
    legacy.patch(json!({"metadata": {"finalizers": ["example.com/cleanup"]}}));
    legacy.delete();
    let target = merged(legacy.reference(), json!({"absent": true}));
    let mut watch = env.watch(json!({"target": target, "baseline": "None", "failureGracePeriod": "0s"}));
    watch.waits_naming(&["legacy"]);

    legacy.patch(json!({"metadata": {"finalizers": null}}));

    watch.ends("RolledOut");
}

#[test]
fn an_absent_requirement_holds_the_run_until_nothing_matches() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let [first, second] = ["first", "second"].map(|name| env.widget(name));
    let gone = merged(WIDGET.selector(json!({"tier": "front"})), json!({"absent": true}));
    let mut watch = env.arm(json!({"target": db.reference(), "requires": [gone], "stableFor": "0s"}));

    db.set_image("db:2");
    db.until_updated(1);
    first.delete();
    watch.waits("only the second to be left", |report| {
        report.is("Started") && report.mentions("second") && !report.mentions("first")
    });
    second.delete();

    watch.ends("RolledOut");
}

#[test]
fn a_target_fails_though_the_kind_that_it_was_to_install_never_comes() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let unserved = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "name": "first"});
    let mut watch = env.arm(json!({"target": web.reference(), "requires": [unserved], "failureGracePeriod": "2s"}));
    watch.waits_as("KindNotFound");

    web.set_image("web:2.unpullable");

    watch.ends("PodFailed").assert_mentions(&["web:2.unpullable"]);
}
