//! Simulates the controller of a proxy resource, which reports only counts and runs a Deployment behind Services.

use serde_json::{Value, json};

use super::merged;
use super::objects::{DEPLOYMENT, Kind, Object};
use super::test_env::TestEnv;

const PROXY: Kind = Kind::namespaced("example.com/v1", "Proxy", "proxies");
const SERVICE: Kind = Kind::namespaced("v1", "Service", "services");

pub struct Proxy {
    pub object: Object,
    pub deployment: Object,
    pub service: Object,
}

impl TestEnv {
    /// A ready proxy named `edge`, with one backend. Its Services are labelled `proxy=edge`.
    pub fn proxy(&self) -> Proxy {
        let (object, deployment) = (self.object(PROXY, "edge"), self.object(DEPLOYMENT, "edge"));
        deployment
            .create_workload("edge:1", json!({"replicas": 1}))
            .until_updated(1);
        let [service, _] = ["public", "internal"].map(|name| self.service_for("edge", name, json!({})));
        object.create(json!({"spec": {"backends": ["blue"]}}));
        let proxy = Proxy {
            object,
            deployment,
            service,
        };
        proxy.report_backends(1, 0);
        proxy
    }

    /// A Service for a workload's pods. `spec` is merged over the least that is valid.
    pub fn service_for(&self, workload: &str, name: &str, spec: Value) -> Object {
        let service = self.object(SERVICE, name);
        let spec = merged(json!({"selector": {"app": workload}, "ports": [{"port": 80}]}), spec);
        service.create(json!({"metadata": {"labels": {"proxy": workload}}, "spec": spec}));
        service
    }
}

impl Proxy {
    pub fn services(&self) -> Value {
        SERVICE.selector(json!({"proxy": "edge"}))
    }

    pub fn add_backend(&self) {
        self.object.patch(json!({"spec": {"backends": ["blue", "green"]}}));
    }

    /// A count of 0 is omitted.
    pub fn report_backends(&self, active: u64, obsolete: u64) {
        let [active, obsolete] = [active, obsolete].map(|count| (count > 0).then_some(count));
        self.object
            .patch_status(json!({"activeBackends": active, "obsoleteBackends": obsolete}));
    }
}
