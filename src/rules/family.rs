//! With `revisionHistoryLimit: 0`, an old ReplicaSet is deleted before its pods are gone. Only their names then link
//! those pods to their Deployment, so the caches also file each pod under the Deployment that its name points to.

use crate::hash::Uid;

pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";
/// The apiserver cuts a generated name here, before it adds five random characters.
const LONGEST_NAME_STEM: usize = 58;
/// This much of a Deployment's name is always left in its pods' names, since a hash has at most ten characters.
const LONGEST_FAMILY_NAME: usize = LONGEST_NAME_STEM - "-0123456789-".len();

/// Deployments whose long names begin alike are of one family.
pub fn of_deployment(namespace: &str, name: &str) -> Uid {
    let name = name.get(..LONGEST_FAMILY_NAME).unwrap_or(name);
    Uid::of(&format!("the pods of {namespace}/{name}"))
}

pub fn of_pod(namespace: &str, name: &str, template_hash: &str) -> Uid {
    let before_hash = name.rsplit_once(&format!("-{template_hash}-"));
    of_deployment(namespace, before_hash.map_or(name, |(deployment, _)| deployment))
}

/// Returns whether a ReplicaSet of that Deployment would give a pod this name.
pub fn is_named_after(pod: &str, template_hash: &str, deployment: &str) -> bool {
    let stem = format!("{deployment}-{template_hash}-");
    pod.starts_with(stem.get(..LONGEST_NAME_STEM).unwrap_or(&stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_is_in_the_family_of_its_deployment_however_its_name_was_cut() {
        for length in 1..=63 {
            for hash in ["b", "7c5ddbdf5", "7c5ddbdf54"] {
                let deployment: String = "web-b-".chars().cycle().take(length).collect();
                let stem = format!("{deployment}-{hash}-");
                let pod = format!("{stem:.LONGEST_NAME_STEM$}x8k2p");
                // A name that has lost its hash can hold a shorter one only by chance.
                if hash.len() > 1 || stem.len() <= LONGEST_NAME_STEM {
                    assert_eq!(of_pod("shop", &pod, hash), of_deployment("shop", &deployment), "{pod}");
                }
                assert!(is_named_after(&pod, hash, &deployment), "{pod}");
            }
        }
        assert_ne!(of_pod("shop", "web-api-abc-x8k2p", "abc"), of_deployment("shop", "web"));
    }
}
