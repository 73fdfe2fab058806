//! The kubelet and the runtime each wrap a pull error in words of their own, and each names the image again.

/// A part that begins with one of these says only that the pull failed.
const WRAPPERS: [&str; 16] = [
    "back-off pulling image",
    "errimagepull",
    "rpc error",
    "failed to pull",
    "failed to resolve",
    "failed to do request",
    "failed to copy",
    "failed to apply default image tag",
    "couldn't parse image",
    "error response from daemon",
    "unable to pull image",
    "pull image err",
    "initializing source",
    "reading manifest",
    "pinging container registry",
    "httpreadseeker",
];

/// Returns what `message` says beyond that `image` could not be pulled. That may be nothing.
pub fn cause(message: &str, image: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for part in message.split(": ") {
        let part = match part.split_once(" desc = ") {
            Some((code, rest)) if code.starts_with("code = ") => rest,
            _ => part,
        };
        let lower_case = part.to_lowercase();
        let is_wrapper = WRAPPERS.iter().any(|wrapper| lower_case.starts_with(wrapper));
        // The runtime spells the image in full, with its registry and its tag.
        let is_image = !part.contains(' ') && part.contains(image) && part.contains('/');
        if !is_wrapper && !is_image && part != image && !part.is_empty() && !kept.contains(&part) {
            kept.push(part);
        }
    }
    kept.join(": ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_cause_is_left_of_each_runtimes_words() {
        let full = "docker.io/library/api:42";
        let containerd = format!(r#"failed to pull and unpack image "{full}": failed to resolve reference "{full}""#);
        for (message, cause) in [
            (r#"Back-off pulling image "api:42""#.into(), ""),
            (
                format!("rpc error: code = NotFound desc = {containerd}: {full}: not found"),
                "not found",
            ),
            (
                format!(r#"Back-off pulling image "api:42": ErrImagePull: {containerd}: {full}: not found"#),
                "not found",
            ),
            (
                format!("{containerd}: pull access denied: server message: insufficient_scope"),
                "pull access denied: server message: insufficient_scope",
            ),
            (
                format!("initializing source docker://{full}: reading manifest 42 in docker.io/api: manifest unknown"),
                "manifest unknown",
            ),
            ("pull QPS exceeded".into(), "pull QPS exceeded"),
        ] {
            assert_eq!(super::cause(&message, "api:42"), cause, "{message}");
        }
    }
}
