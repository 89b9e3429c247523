//! Which files an archive consists of. Nothing outside its folders is ever read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::store::Stamp;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub root: PathBuf,
    /// As the user named it.
    pub name: String,
}

pub(super) struct Found {
    pub path: PathBuf,
    /// Or why it cannot be read.
    pub stamp: Result<Stamp, String>,
}

/// In a fixed order, and without those that lie inside another.
pub(super) fn folders(given: &[PathBuf]) -> Result<Vec<Folder>> {
    let resolve = |path: &PathBuf| {
        let root = path.read_dir().and_then(|_| path.canonicalize()).map_err(unreadable(path))?;
        Ok(Folder { root, name: path.display().to_string() })
    };
    let mut folders = given.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    folders.sort_by(|a, b| a.root.cmp(&b.root));
    folders.dedup_by(|inner, outer| inner.root.starts_with(&outer.root));
    Ok(folders)
}

fn unreadable(folder: &Path) -> impl FnOnce(std::io::Error) -> Error {
    Error::io(format!("cannot open the archive folder {}", folder.display()))
}

/// The folder and the path in it that a key of [`files`] stands for.
pub(super) fn locate<'a>(folders: &'a [Folder], key: &'a str) -> (&'a str, &'a str) {
    let (number, path) = key.split_once('/').unwrap_or_default();
    (number.parse().ok().and_then(|number: usize| folders.get(number)).map_or("", |folder| &folder.name), path)
}

/// All files but hidden ones, by a key: the folder's number and the path in it.
pub(super) fn files(folders: &[Folder]) -> Result<BTreeMap<String, Found>> {
    let mut files = BTreeMap::new();
    for (number, Folder { root, name }) in folders.iter().enumerate() {
        // An unplugged drive must not look like an emptied archive.
        root.read_dir().map_err(unreadable(name.as_ref()))?;
        let is_shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_shown) {
            let (path, stamp) = match entry {
                Err(error) => (error.path().unwrap_or(root).to_owned(), Err(reason(error))),
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if entry.file_type().is_file() => {
                    let stamp = entry.metadata().map(|metadata| Stamp::from(&metadata)).map_err(reason);
                    (entry.into_path(), stamp)
                }
                Ok(entry) if entry.path_is_symlink() => (entry.into_path(), Err("links are not followed".into())),
                Ok(entry) => (entry.into_path(), Err("not an ordinary file".into())),
            };
            let parts = path.strip_prefix(root).unwrap_or(&path).iter();
            let mut key = parts.fold(number.to_string(), |key, part| key + "/" + &part.to_string_lossy());
            // Names that are not Unicode can look alike.
            while files.contains_key(&key) {
                key.push(char::REPLACEMENT_CHARACTER);
            }
            files.insert(key, Found { path, stamp });
        }
    }
    Ok(files)
}

fn reason(error: walkdir::Error) -> String {
    error.io_error().map_or_else(|| error.to_string(), ToString::to_string)
}
