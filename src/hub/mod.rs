//! From a model's name to a GGUF file on disk. A model that is there needs no network.

mod catalogue;
mod download;

use std::fs;
use std::path::{Path, PathBuf};

pub use catalogue::{Entry, catalogue, embedding_entry};
use catalogue::{Floats, Published};
use download::Repository;

use crate::store::{self, Claim};
use crate::weights::{convert, converted_copy};
use crate::{Error, Progress, Result};

const DESCRIPTIONS: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const WEIGHTS: &str = "model.safetensors";
const EMBEDDING_FILES: [&str; 3] = ["config.json", "tokenizer.json", WEIGHTS];

/// Where models are kept, and how they may be fetched.
#[derive(Clone)]
pub struct Hub {
    /// ruki's cache folder.
    pub cache: PathBuf,
    /// Never download.
    pub offline: bool,
    /// For quantizing.
    pub threads: usize,
    pub progress: Progress,
}

fn is_repository(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|sign| sign.is_ascii_alphanumeric() || "-_.".contains(sign))
    };
    // A path that is only mistyped must not be sent to the hub.
    let is_local = |owner: &str| Path::new(owner).is_dir() || name.to_lowercase().ends_with(".gguf");
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model) && !is_local(owner))
}

/// A repository's folder in the Hugging Face cache, if that has all of `files`.
fn in_shared_cache(repository: &str, files: &[&str]) -> Option<PathBuf> {
    let home = hf_hub::resolve_cache_dir().join(format!("models--{}", repository.replace('/', "--")));
    let snapshot = home.join("snapshots").join(fs::read_to_string(home.join("refs/main")).ok()?.trim());
    files.iter().all(|file| snapshot.join(file).is_file()).then_some(snapshot)
}

/// The best GGUF file of a repository that the Hugging Face cache has.
fn shared_gguf(repository: &str) -> Option<PathBuf> {
    let folder = in_shared_cache(repository, &[])?;
    let names = fs::read_dir(&folder).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    Some(folder.join(best_gguf(names.collect())?))
}

impl Hub {
    fn home(&self, name: &str) -> PathBuf {
        self.cache.join("models").join(name.replace('/', "--") + ".gguf")
    }

    /// The file of a catalogue model, if it is ready to run.
    pub fn on_disk(&self, entry: &Entry) -> Option<PathBuf> {
        let shared =
            |Published { repository, file }: &Published| Some(in_shared_cache(repository, &[file])?.join(file));
        Some(self.home(&entry.name)).filter(|path| path.is_file()).or_else(|| entry.gguf.as_ref().and_then(shared))
    }

    /// The default model or, if that is not on disk and another is, that one.
    pub fn default_model(&self) -> &'static Entry {
        catalogue().iter().find(|entry| self.on_disk(entry).is_some()).unwrap_or(&catalogue()[0])
    }

    fn embedding_home(&self) -> PathBuf {
        self.home(&embedding_entry().name).with_extension("")
    }

    /// The folder of the model for search by meaning, if the user has pulled it and it is undamaged.
    pub fn embedding_model(&self) -> Option<PathBuf> {
        Some(self.embedding_home())
            .filter(|folder| EMBEDDING_FILES.iter().all(|file| store::is_undamaged(&folder.join(file))))
    }

    pub fn pull_embedding_model(&self) -> Result<PathBuf> {
        let (target, staging) = (self.embedding_home(), self.embedding_home().with_extension("download"));
        let _turn = Claim::new(&staging).map_err(Error::writing(&staging))?;
        let missing = embedding_entry().safetensors.as_ref().filter(|_| self.embedding_model().is_none());
        if let Some(Floats { repository, sha256 }) = missing {
            let repository = Repository::new(repository)?;
            store::create_private_folder(&target).map_err(Error::writing(&target))?;
            for file in EMBEDDING_FILES.into_iter().filter(|file| !store::is_undamaged(&target.join(file))) {
                let (pinned, path) = (sha256.as_ref().filter(|_| file == WEIGHTS), target.join(file));
                let fetched = repository.fetch_named(file, pinned, &staging, &self.progress)?;
                store::sealing(&path, || fs::rename(fetched, &path)).map_err(Error::writing(&path))?;
            }
        }
        Ok(target)
    }

    /// `name` is a catalogue name, a hub repository, a GGUF file or a safetensors folder. This
    /// downloads and quantizes as needed. If it is interrupted, nothing passes for a model.
    pub fn get(&self, name: &str) -> Result<PathBuf> {
        let path = Path::new(name);
        match catalogue().iter().find(|entry| entry.name.eq_ignore_ascii_case(name)) {
            Some(entry) => {
                let ready = self.on_disk(entry).filter(|path| store::is_undamaged(path));
                ready.map_or_else(|| self.pull(&entry.name, Some(entry)), Ok)
            }
            None if name == embedding_entry().name => {
                Err(Error::Input(format!("{name} only serves search, and cannot answer; choose another model")))
            }
            None if path.is_dir() => converted_copy(path, &self.cache, self.threads, &self.progress),
            None if path.exists() => Ok(path.into()),
            None if is_repository(name) => shared_gguf(name).map_or_else(|| self.pull(name, None), Ok),
            None => {
                Err(Error::Input(format!("there is no model {name}: no such file, and `ruki models` does not list it")))
            }
        }
    }

    fn pull(&self, name: &str, entry: Option<&Entry>) -> Result<PathBuf> {
        let target = self.home(name);
        if store::is_undamaged(&target) {
            return Ok(target);
        }
        let staging = target.with_extension("download");
        let _turn = Claim::new(&staging).map_err(Error::writing(&staging))?;
        if !store::is_undamaged(&target) {
            let own = Floats { repository: name.into(), sha256: None };
            let floats = entry.map_or(Some(&own), |entry| entry.safetensors.as_ref());
            self.make(name, entry, floats, &staging, &target)?;
            // What is left of it is only in the way.
            let _ = fs::remove_dir_all(&staging);
        }
        Ok(target)
    }

    fn make(
        &self,
        name: &str,
        entry: Option<&Entry>,
        floats: Option<&Floats>,
        staging: &Path,
        target: &Path,
    ) -> Result<()> {
        if let Some(Floats { repository, sha256 }) = floats
            && let Some(folder) = in_shared_cache(repository, &[&DESCRIPTIONS[..], &[WEIGHTS]].concat())
            && sha256
                .as_ref()
                .is_none_or(|pinned| store::sha256(&folder.join(WEIGHTS)).is_ok_and(|hash| hash == *pinned))
        {
            return convert(&folder, target, self.threads, &self.progress);
        }
        if self.offline {
            let state = if target.exists() { "damaged" } else { "not on disk" };
            return Err(Error::Input(format!(
                "{name} is {state}, and --offline forbids downloading it; run `ruki pull {name}`"
            )));
        }
        let published = match entry {
            Some(entry) => entry.gguf.clone(),
            None => best_gguf(Repository::new(name)?.list()).map(|file| Published { repository: name.into(), file }),
        };
        if let Some(Published { repository, file }) = published
            && let repository = Repository::new(&repository)?
            && let Some(file) = repository.find(&file)?
        {
            let fetched = repository.fetch(&file, staging, &self.progress)?;
            return store::sealing(target, || fs::rename(fetched, target)).map_err(Error::writing(target));
        }
        let Floats { repository, sha256 } = floats.ok_or_else(|| download::refused("the weights", name))?;
        let repository = Repository::new(repository)?;
        let fetch = |file: &str, pinned| repository.fetch_named(file, pinned, staging, &self.progress);
        DESCRIPTIONS.iter().try_for_each(|file| fetch(file, None).map(drop))?;
        if let Some(template) = repository.find("chat_template.jinja")? {
            repository.fetch(&template, staging, &self.progress)?;
        }
        // Before gigabytes are spent on a model that cannot be converted.
        crate::weights::check_convertible(staging)?;
        let mut shards = if sha256.is_some() { Vec::new() } else { repository.list() };
        shards
            .retain(|file| file.starts_with("model-") && file.ends_with(".safetensors") && !file.contains(['/', '\\']));
        if shards.is_empty() {
            fetch(WEIGHTS, sha256.as_ref())?;
        }
        shards.iter().try_for_each(|file| fetch(file, None).map(drop))?;
        convert(staging, target, self.threads, &self.progress)
    }
}

fn best_gguf(mut files: Vec<String>) -> Option<String> {
    files.retain(|file| {
        file.to_lowercase().ends_with(".gguf")
            && !file.contains(['/', '\\'])
            && !file.contains("-of-")
            && !file.contains("mmproj")
    });
    let of_type = |wanted| files.iter().find(|file| file.to_lowercase().contains(wanted));
    ["q4_k_m", "q4_k_s", "q5_k_m", "q4_0", "q6_k", "q8_0", "f16"].into_iter().find_map(of_type).cloned()
}
