//! Images are compared as references, because webhooks and runtimes write the same image in several ways.

/// Returns whether an image is the one that a user expects. `*` is a wildcard, and a digest counts only if the pattern
/// gives one.
pub fn matches(pattern: &str, image: &str) -> bool {
    let pattern = ImageReference::parse(pattern);
    let image = ImageReference::parse(image);
    let digest_matches = match pattern.digest {
        Some(wanted) => image.digest.is_some_and(|found| glob(wanted, found)),
        None => true,
    };
    let mut spellings = image.spellings();
    if pattern.digest.is_some() {
        spellings.extend(ImageReference { tag: None, ..image }.spellings());
    }
    // An image that has a digest and no tag is not `latest`, but a pattern with no tag still names it.
    let pinned = ImageReference {
        digest: image.digest,
        ..pattern
    };
    let patterns = [pattern.written(), pattern.in_full(), pinned.in_full()];
    let name_matches = |pattern: &String| spellings.iter().any(|spelling| glob(pattern, spelling));
    digest_matches && patterns.iter().any(name_matches)
}

/// Returns whether the image that a runtime reports may be the one that a spec names. A runtime reports an image that
/// was pulled by digest under any tag, or by its id alone.
pub fn may_be_same(in_spec: &str, in_status: &str, image_id: &str) -> bool {
    let wanted = ImageReference::parse(in_spec);
    match wanted.digest {
        Some(digest) => in_status.ends_with(digest) || image_id.ends_with(digest),
        None => wanted.in_full() == ImageReference::parse(in_status).in_full(),
    }
}

#[derive(Clone, Copy)]
struct ImageReference<'a> {
    repository: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> ImageReference<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, digest) = match text.split_once('@') {
            Some((name, digest)) => (name, Some(digest)),
            None => (text, None),
        };
        // A colon before a slash sets off the registry's port.
        let (repository, tag) = match name.rsplit_once(':') {
            Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
            _ => (name, None),
        };
        Self {
            repository,
            tag,
            digest,
        }
    }

    /// Returns the name and the tag as they were written.
    fn written(self) -> String {
        with_tag(self.repository, self.tag)
    }

    /// Returns the name and the tag with all that a runtime implies: `web` is `docker.io/library/web:latest`.
    fn in_full(self) -> String {
        let repository = match self.repository.split_once('/') {
            Some(("docker.io" | "index.docker.io", path)) => on_default_registry(path),
            Some((host, _)) if host == "localhost" || host.contains(['.', ':', '*']) => self.repository.into(),
            None if self.repository.starts_with('*') => self.repository.into(),
            _ => on_default_registry(self.repository),
        };
        with_tag(&repository, self.implied_tag())
    }

    fn implied_tag(self) -> Option<&'a str> {
        let is_open = self.digest.is_some() || self.repository.ends_with('*');
        if is_open { self.tag } else { self.tag.or(Some("latest")) }
    }

    fn spellings(self) -> Vec<String> {
        vec![self.written(), self.in_full()]
    }
}

fn on_default_registry(path: &str) -> String {
    if path.contains('/') {
        format!("docker.io/{path}")
    } else {
        format!("docker.io/library/{path}")
    }
}

fn with_tag(repository: &str, tag: Option<&str>) -> String {
    match tag {
        Some(tag) => format!("{repository}:{tag}"),
        None => repository.into(),
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            return false;
        };
        rest = after;
    }
    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_have_wildcards_and_optional_digests() {
        for (pattern, image, expected) in [
            ("web:2", "web:2", true),
            ("web:2", "web:20", false),
            ("web:2", "my/web:2", false),
            ("*/web:2", "host:5000/web:2", true),
            ("*:2", "web:2@sha256:aa", true),
            ("web:*.*", "web:1.2", true),
            ("web*web", "web", false),
            ("web", "web@sha256:aa", true),
            ("web", "docker.io/library/web@sha256:aa", true),
            ("web:2@sha256:aa", "web:2@sha256:aa", true),
            ("web@sha256:aa", "web:2@sha256:aa", true),
            ("web:2@sha256:aa", "web:2@sha256:bb", false),
            ("web:2@sha256:aa", "web:2", false),
        ] {
            assert_eq!(matches(pattern, image), expected, "{pattern} on {image}");
        }
    }

    #[test]
    fn spellings_of_one_reference_match_each_other() {
        for spellings in [
            &["web:2", "library/web:2", "docker.io/web:2", "docker.io/library/web:2"][..],
            &["web", "web:latest", "index.docker.io/library/web"],
            &["team/web:2", "docker.io/team/web:2"],
            &["host:5000/web", "host:5000/web:latest"],
            &["web@sha256:aa", "docker.io/library/web@sha256:aa"],
        ] {
            for pattern in spellings {
                for image in spellings {
                    assert!(matches(pattern, image), "{pattern} on {image}");
                }
            }
        }
        assert!(matches("web:*", "docker.io/library/web:2@sha256:aa"));
    }

    #[test]
    fn other_references_do_not_match() {
        for (pattern, image) in [
            ("web", "web:2"),
            ("web:2", "localhost/web:2"),
            ("web:2", "example.com/library/web:2"),
            ("localhost/web:2", "docker.io/localhost/web:2"),
            ("web:latest", "web@sha256:aa"),
            ("team/web:2", "docker.io/library/web:2"),
        ] {
            assert!(!matches(pattern, image), "{pattern} on {image}");
        }
    }
}
