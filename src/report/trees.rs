//! Lists the files of two directories side by side.

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::sides::Sides;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub enum Entry {
    File(PathBuf),
    /// A link with no file behind it: one that leads nowhere, with its text, or back to a directory that it lies
    /// in, with that directory's relative path.
    Link(OsString),
    Unreadable(Error),
}

/// A relative path, with `/`, and what each side has there.
pub struct Listed {
    pub path: String,
    pub entries: Sides<Option<Entry>>,
}

struct Directory {
    relative: OsString,
    /// As the user would write it, and with links resolved.
    path: PathBuf,
    real: PathBuf,
    parent: Option<usize>,
}

/// Links are followed.
fn list(root: &Path) -> Result<Vec<(OsString, Entry)>> {
    let failed = |path: &Path, error| Error::io(&path.to_string_lossy(), error);
    let real = fs::canonicalize(root).map_err(|error| failed(root, error))?;
    let mut directories =
        vec![Directory { relative: OsString::new(), path: root.into(), real, parent: None }];
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(directory) = directories.get(next) {
        let mut ancestors =
            std::iter::successors(directory.parent, |&it| directories[it].parent).map(|it| &directories[it]);
        let (mut inner, own) = (Vec::new(), directory.relative.clone());
        match ancestors.find(|it| it.real == directory.real).ok_or_else(|| {
            fs::read_dir(&directory.path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>)
        }) {
            Ok(ancestor) => found.push((own, Entry::Link(ancestor.relative.clone()))),
            Err(Err(error)) if next == 0 => return Err(failed(root, error)),
            Err(Err(error)) => found.push((own, Entry::Unreadable(failed(&directory.path, error)))),
            Err(Ok(entries)) => {
                for entry in entries {
                    let (mut relative, path) = (own.clone(), entry.path());
                    relative.extend([if next == 0 { "" } else { "/" }.into(), entry.file_name()]);
                    let is_link = entry.file_type().is_ok_and(|it| it.is_symlink());
                    let real = if is_link {
                        fs::canonicalize(&path).ok()
                    } else {
                        Some(directory.real.join(entry.file_name()))
                    };
                    match real {
                        Some(real)
                            if entry.file_type().is_ok_and(|it| it.is_dir()) || is_link && real.is_dir() =>
                        {
                            inner.push(Directory { relative, path, real, parent: Some(next) })
                        }
                        None => found.push((
                            relative,
                            fs::read_link(&path).map_or(Entry::File(path), |text| Entry::Link(text.into())),
                        )),
                        _ => found.push((relative, Entry::File(path))),
                    }
                }
            }
        }
        directories.extend(inner);
        if found.len().max(directories.len()) > limits::FILES {
            return Err(Error::past_limit(
                &root.to_string_lossy(),
                format!("more than {} files", limits::FILES),
            ));
        }
        next += 1;
    }
    Ok(found)
}

/// In order of path.
pub fn list_both(roots: Sides<&Path>) -> Result<Vec<Listed>> {
    let mut all = BTreeMap::<OsString, Sides<Option<Entry>>>::new();
    for (side, entries) in roots.map(list).transpose()?.each() {
        entries.into_iter().for_each(|(path, entry)| all.entry(path).or_default()[side] = Some(entry));
    }
    Ok(all
        .into_iter()
        .map(|(path, entries)| Listed { path: path.to_string_lossy().into(), entries })
        .collect())
}
