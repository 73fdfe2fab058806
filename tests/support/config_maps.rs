//! ConfigMaps in bulk, for tests that need many objects and no controller behind them.

use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{Api, DynamicObject, PostParams};
use serde_json::{Value, json};

use super::RUNTIME;
use super::objects::Kind;
use super::test_env::TestEnv;

pub const CONFIG_MAP: Kind = Kind::namespaced("v1", "ConfigMap", "configmaps");

impl TestEnv {
    /// Each has the label `set=big`.
    pub fn create_config_maps(&self, names: impl Iterator<Item = String>, data: &Value) {
        let resource = CONFIG_MAP.resource();
        let api = Api::namespaced_with(self.cluster.client.clone(), &self.namespace, &resource);
        let create = async |name: String| {
            let mut object = DynamicObject::new(&name, &resource).data(json!({"data": data}));
            object.metadata.labels = Some([("set".into(), "big".into())].into());
            api.create(&PostParams::default(), &object).await.map(drop)
        };
        RUNTIME
            .block_on(stream::iter(names).map(create).buffer_unordered(8).try_collect::<()>())
            .unwrap();
    }
}
