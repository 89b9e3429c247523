//! The only code that touches the network. Every file is checked against its size and hash.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::repository::RepoTreeEntry;
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};
use sha1::{Digest, Sha1};

use crate::store;
use crate::{Error, Progress, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A cache in front of the hub may fetch a whole file before it sends the first byte.
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// A file as the hub describes it.
pub(super) struct Remote {
    pub name: String,
    size: u64,
    /// SHA-256, or for a small file the SHA-1 that git gives it.
    hash: String,
}

pub(super) struct Repository {
    name: String,
    hub: HFRepositorySync<RepoTypeModel>,
}

struct Reporter {
    progress: Progress,
    task: String,
    total: u64,
}

impl ProgressHandler for Reporter {
    fn on_progress(&self, event: &ProgressEvent) {
        let done = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().map(|file| file.bytes_completed).sum()
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, .. }) => *bytes_completed,
            _ => return,
        };
        // The end comes more than once, and would begin a new bar each time.
        if done < self.total {
            self.progress.report(&self.task, done, self.total);
        }
    }
}

fn failed(what: &str, error: &HFError) -> Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let cause = crate::error::first_line(&causes.last().unwrap_or(error));
    Error::Download(format!("cannot download {what}: {cause}; try again, or give --model a .gguf file"))
}

fn is_refusal(error: &HFError) -> bool {
    use HFError::{AuthRequired, EntryNotFound, Forbidden, RepoNotFound};
    matches!(error, AuthRequired { .. } | Forbidden { .. } | RepoNotFound { .. } | EntryNotFound { .. })
}

pub(super) fn refused(file: &str, model: &str) -> Error {
    let others = super::catalogue().iter().map(|entry| entry.name.as_str()).filter(|other| *other != model);
    Error::Download(format!(
        "the hub does not give {file} of {model}; give --model a .gguf file, or one of: {}",
        Vec::from_iter(others).join(", ")
    ))
}

impl Repository {
    pub fn new(name: &str) -> Result<Self> {
        let http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
        let http = http.user_agent(concat!("ruki/", env!("CARGO_PKG_VERSION"))).build();
        let http = http.map_err(|error| Error::Download(format!("cannot download {name}: {error}")))?;
        let client = HFClient::builder()
            .client(http)
            .retry_max_attempts(2)
            .build_sync()
            .map_err(|error| failed(name, &error))?;
        let (owner, model) = hf_hub::split_id(name);
        Ok(Self { name: name.into(), hub: client.model(owner, model) })
    }

    /// The names of its files, where the hub lists them.
    pub fn list(&self) -> Vec<String> {
        let entries = self.hub.list_tree().send().unwrap_or_default().into_iter();
        entries
            .filter_map(|entry| if let RepoTreeEntry::File { path, .. } = entry { Some(path) } else { None })
            .collect()
    }

    /// `None` if the hub does not have the file, or will not give it.
    pub fn find(&self, name: &str) -> Result<Option<Remote>> {
        let metadata = match self.hub.get_file_metadata().filepath(name).send() {
            Err(error) if is_refusal(&error) => return Ok(None),
            other => other.map_err(|error| failed(&self.name, &error))?,
        };
        // The metadata follows redirects, and a storage server's ETag need not be the file's hash.
        let (size, hash) = match self.hub.get_paths_info().paths(vec![name.into()]).send().unwrap_or_default().pop() {
            Some(RepoTreeEntry::File { oid, size, lfs, .. }) => (size, lfs.and_then(|lfs| lfs.sha256).unwrap_or(oid)),
            _ => (metadata.file_size, metadata.etag),
        };
        Ok(Some(Remote { name: name.into(), size, hash }))
    }

    /// [`Self::fetch`] for a file that must be there, and have the `pinned` hash if one is given.
    pub fn fetch_named(
        &self,
        name: &str,
        pinned: Option<&String>,
        folder: &Path,
        progress: &Progress,
    ) -> Result<PathBuf> {
        let mut file = self.find(name)?.ok_or_else(|| refused(name, &self.name))?;
        pinned.inspect(|pinned| file.hash.clone_from(pinned));
        self.fetch(&file, folder, progress)
    }

    /// Brings a file into `folder`, unless a whole copy is there. Returns its path.
    pub fn fetch(&self, file: &Remote, folder: &Path, progress: &Progress) -> Result<PathBuf> {
        let (path, what) = (folder.join(&file.name), format!("{}/{}", self.name, file.name));
        if file.fault(&path).is_ok_and(|fault| fault.is_none()) {
            return Ok(path);
        }
        let task = format!("Downloading {}", file.name);
        let reporter = Reporter { progress: progress.clone(), task: task.clone(), total: file.size };
        progress.report(&task, 0, file.size);
        let download = self.hub.download_file().filename(&file.name).local_dir(folder).progress(reporter).send();
        progress.report(&task, file.size, file.size);
        let checked = download.map_err(|error| failed(&what, &error)).and_then(|_| {
            match file.fault(&path).map_err(Error::reading(&path))? {
                Some(fault) => Err(Error::Download(format!("the download of {what} is damaged: {fault}; try again"))),
                None => Ok(()),
            }
        });
        checked.inspect_err(|_| _ = fs::remove_file(&path)).map(|()| path)
    }
}

impl Remote {
    fn fault(&self, path: &Path) -> std::io::Result<Option<String>> {
        let size = fs::metadata(path)?.len();
        // A size of zero is what hf-hub reports when the hub gives none.
        if size != self.size && self.size > 0 {
            return Ok(Some(format!("it has {size} bytes, not {}", self.size)));
        }
        let hash = if self.hash.len() == 2 * Sha1::output_size() {
            let mut hasher = Sha1::new_with_prefix(format!("blob {size}\0"));
            store::read_in_pieces(path, |piece| hasher.update(piece))?;
            store::hex(&hasher.finalize())
        } else {
            store::sha256(path)?
        };
        Ok((hash != self.hash).then(|| format!("its hash is {hash}, not {}", self.hash)))
    }
}
