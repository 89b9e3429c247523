//! Which files an archive consists of. Nothing outside its folders is ever read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::store::Stamp;
use crate::{Error, Result};

const HIDDEN_ATTRIBUTE: u32 = 2;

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

/// All files but hidden ones and ruki's own, by a key: the folder's number and the path in it.
pub(super) fn files(folders: &[Folder], cache: Option<&Path>) -> Result<BTreeMap<String, Found>> {
    let (mut files, cache) = (BTreeMap::new(), cache.and_then(|cache| cache.canonicalize().ok()));
    for (number, Folder { root, name }) in folders.iter().enumerate() {
        // An unplugged drive must not look like an emptied archive.
        root.read_dir().map_err(unreadable(name.as_ref()))?;
        let is_shown = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            // Office keeps a lock under the second kind of name while a file is open.
            let is_hidden = name.starts_with(b".") && !is_icloud_stub(entry) || name.starts_with(b"~$");
            !(is_hidden
                || has_attribute(entry, HIDDEN_ATTRIBUTE)
                || entry.file_type().is_dir() && Some(entry.path()) == cache.as_deref())
        };
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_shown) {
            let (path, stamp) = match entry {
                Err(error) => (error.path().unwrap_or(root).to_owned(), Err(reason(error))),
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if entry.file_type().is_file() => {
                    let stamp = if is_icloud_stub(&entry) || is_placeholder(&entry) {
                        Err("only in the cloud; download it to search it".into())
                    } else {
                        entry
                            .path()
                            .symlink_metadata()
                            .map(|file| Stamp::from(&file))
                            .map_err(|error| error.to_string())
                    };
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

fn is_icloud_stub(entry: &walkdir::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().ends_with(b".icloud")
}

/// Whether Windows gives the file any of these attributes in its folder's listing, which opens no file.
fn has_attribute(_entry: &walkdir::DirEntry, _any: u32) -> bool {
    cfg_select! {
        windows => _entry.metadata().is_ok_and(|file| walkdir::os::windows::MetadataExt::file_attributes(&file) & _any != 0),
        _ => false,
    }
}

/// Whether opening the file would make a cloud service download it.
fn is_placeholder(entry: &walkdir::DirEntry) -> bool {
    cfg_select! {
        // SF_DATALESS.
        target_os = "macos" => entry.path().symlink_metadata().is_ok_and(|file| std::os::macos::fs::MetadataExt::st_flags(&file) & 0x4000_0000 != 0),
        // OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
        _ => has_attribute(entry, 0x0044_1000),
    }
}

/// The drive of each folder. An unplugged one can leave an empty folder where it was mounted.
pub(super) fn drives(folders: &[Folder], before: &[u64], files: &BTreeMap<String, Found>) -> Result<Vec<u64>> {
    let drive = |(number, Folder { root, name }): (usize, &Folder)| {
        let _folder = root.metadata().map_err(unreadable(name.as_ref()))?;
        let drive = cfg_select! {
            unix => std::os::unix::fs::MetadataExt::dev(&_folder),
            _ => 0,
        };
        let is_empty = files.range(format!("{number}/")..format!("{number}0")).next().is_none();
        if is_empty && before.get(number).is_some_and(|known| *known != drive) {
            let advice = "plug it in, or `ruki forget --kb` the folder";
            return Err(Error::Input(format!("the archive folder {name} is empty and its drive is gone; {advice}")));
        }
        Ok(drive)
    };
    folders.iter().enumerate().map(drive).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_folder_on_another_drive_is_an_unplugged_one() {
        let home = tempfile::tempdir().unwrap();
        let folders = folders(&[home.path().into()]).unwrap();
        let check = |before: &[u64]| drives(&folders, before, &files(&folders, None).unwrap());
        let here = check(&[]).unwrap();
        assert!(check(&here).is_ok() && check(&[!here[0]]).is_err());
        std::fs::write(home.path().join("note.md"), "").unwrap();
        assert!(check(&[!here[0]]).is_ok());
    }
}
