//! Finds the objects that files, directories and kustomizations name.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::program;
use crate::{
    api::Selector,
    cli::{
        blocking::unblocked,
        documents,
        error::CliError,
        release_error::{ReleaseError, Uncertainty},
        tool::ManifestSources,
    },
    json::Json,
    run::{NamedObject, ObjectError},
};

/// kubectl reads only these files of a directory.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<NamedObject>,
    /// This is set if standard input was read, which the command may need too.
    pub input: Option<Vec<u8>>,
}

/// Refuses the sources that we cannot read and still leave to the command.
pub fn check_shareable(sources: &ManifestSources) -> Result<(), Uncertainty> {
    for path in &sources.paths {
        let name = path.to_string_lossy();
        if name.starts_with("http://") || name.starts_with("https://") {
            return Err(Uncertainty::Url(name.into()));
        }
        let is_special = std::fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir());
        if is_special && !is_standard_input(Path::new(path)) {
            return Err(Uncertainty::Pipe(name.into()));
        }
    }
    Ok(())
}

pub async fn read(sources: &ManifestSources, kubectl: &OsStr) -> Result<Manifests, CliError> {
    let mut manifests = Manifests::default();
    for path in &sources.paths {
        for file in files(Path::new(path), sources.is_recursive)? {
            let is_input = is_standard_input(&file);
            if is_input && manifests.input.is_some() {
                continue;
            }
            let path = file.clone();
            let bytes = unblocked(move || documents::read_bytes(&path)).await?;
            let objects = parse(&documents::name(&file), &bytes, &sources.filter)?;
            manifests.objects.extend(objects);
            if is_input {
                manifests.input = Some(bytes);
            }
        }
    }
    if let Some(directory) = &sources.kustomization {
        let command = format!("kubectl kustomize {}", directory.display());
        let answer = program::ask(kubectl, &["kustomize".into(), "--".into(), directory.clone()]).await?;
        let bytes = answer.map_err(|message| ReleaseError::Kustomize {
            command: command.clone(),
            message,
        })?;
        let objects = parse(&command, &bytes, &sources.filter)?;
        manifests.objects.extend(objects);
    }
    Ok(manifests)
}

/// Keeps nothing of the objects but their names.
pub fn parse(name: &str, bytes: &[u8], filter: &Selector) -> Result<Vec<NamedObject>, CliError> {
    let mut objects = Vec::new();
    let mut visit = |manifest: Value| -> Result<(), ObjectError> {
        let object = NamedObject::of(&manifest)?;
        if filter.matches(|key| manifest.at("metadata.labels")[key].as_str()) {
            objects.extend(object);
        }
        Ok(())
    };
    documents::visit_manifests(name, bytes, &mut visit)?;
    Ok(objects)
}

pub fn is_standard_input(path: &Path) -> bool {
    path == "-" || path == "/dev/stdin"
}

/// As with kubectl, a link to a directory is not followed, so there can be no circle.
fn files(path: &Path, is_recursive: bool) -> Result<Vec<PathBuf>, ReleaseError> {
    if path == "-" || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    let mut directories = vec![path.to_owned()];
    while let Some(directory) = directories.pop() {
        let unreadable = |cause| ReleaseError::Directory {
            path: directory.display().to_string(),
            cause,
        };
        for entry in std::fs::read_dir(&directory).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            if entry.file_type().map_err(unreadable)?.is_dir() {
                directories.extend(is_recursive.then_some(path));
            } else if path
                .extension()
                .is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known))
            {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
