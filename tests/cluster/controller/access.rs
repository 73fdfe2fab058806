//! What the controller cannot or may not read.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::{Kind, Object, definition};
use crate::support::test_env::TestEnv;

/// The chart lets the controller read none of the groups used here.
fn gadgets(api_version: &'static str) -> Kind {
    Kind::namespaced(api_version, "Gadget", "gadgets")
}

fn once_stable(target: &Object) -> Value {
    json!({"target": target.reference(), "baseline": "None"})
}

#[test]
fn a_kind_installed_after_the_watch_is_picked_up() {
    let env = TestEnv::shared();
    let gadget = env.object(gadgets("late.example.com/v1"), "lamp");
    env.cluster.let_controller_read("late.example.com");
    let mut watch = env.store("lamp", once_stable(&gadget));
    watch
        .waits_as("KindNotFound")
        .assert_mentions(&["Gadget", "late.example.com"]);

    env.cluster.install_crd(definition(gadget.kind));
    gadget.create_ready();

    watch.ends("RolledOut");
}

#[test]
fn access_granted_after_the_watch_is_picked_up() {
    let env = TestEnv::shared();
    let gadget = env.object(gadgets("denied.example.com/v1"), "lamp");
    env.cluster.install_crd(definition(gadget.kind));
    gadget.create_ready();
    let mut watch = env.store("lamp", once_stable(&gadget));
    watch
        .waits_as("Forbidden")
        .assert_mentions(&["gadgets", "denied.example.com"]);

    env.cluster.let_controller_read("denied.example.com");

    watch.ends("RolledOut");
}

#[test]
fn a_cluster_scoped_kind_needs_its_scope_and_a_namespaced_one_refuses_it() {
    let env = TestEnv::shared();
    let gadget = env.object(
        Kind {
            namespaced: false,
            ..gadgets("global.example.com/v1")
        },
        "lamp",
    );
    env.cluster.let_controller_read("global.example.com");
    env.cluster.install_crd(definition(gadget.kind));
    gadget.create_ready();
    let cluster_scoped = |target| merged(once_stable(target), json!({"target": {"scope": "Cluster"}}));
    let widget = env.widget("cache");

    env.store("right", cluster_scoped(&gadget)).ends("RolledOut");
    env.store("missing", once_stable(&gadget))
        .ends("InvalidSpec")
        .assert_mentions(&["scope"]);
    env.store("wrong", cluster_scoped(&widget))
        .ends("InvalidSpec")
        .assert_mentions(&["scope"]);
}

#[test]
fn other_namespaces_and_cluster_scoped_kinds_are_served_only_with_cross_namespace() {
    let env = TestEnv::private(&["--set", "crossNamespace=false"]);
    let neighbour = TestEnv::within(env.cluster.clone());
    let controller = env.cluster.start_controller(&[]);
    let in_namespace = |widget, namespace| merged(once_stable(&widget), json!({"target": {"namespace": namespace}}));

    env.store("own", in_namespace(env.widget("cache"), &env.namespace))
        .ends("RolledOut");
    let mut outsiders = [
        env.store(
            "neighbour",
            in_namespace(neighbour.widget("cache"), &neighbour.namespace),
        ),
        env.store(
            "operator",
            merged(once_stable(&env.operator("dns")), json!({"stableFor": "0s"})),
        ),
    ];
    for watch in &mut outsiders {
        assert!(
            !watch
                .waits_as("Forbidden")
                .assert_mentions(&["--cross-namespace"])
                .is("Started")
        );
    }

    drop(controller);
    let _controller = env.cluster.start_controller(&["--cross-namespace"]);
    for watch in &mut outsiders {
        watch.ends("RolledOut");
    }
}
