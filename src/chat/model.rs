//! A loaded model: weights, tokenizer, template and call format.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::array_dialect::ArrayDialect;
use super::dialect::Dialect;
use super::template::Template;
use crate::decode::{Cached, Grammars, PrefixStore, Script, Session};
use crate::kernels::{Backend, Cpu};
use crate::model::random::CHATML;
use crate::model::{Config, Transformer};
use crate::tokenizer::Tokenizer;
use crate::weights::Gguf;
use crate::{Error, Progress, Result};

const DEFAULT_CONTEXT: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Device {
    /// The best that this build has.
    #[default]
    Auto,
    Cpu,
    Cuda,
    Metal,
}

#[derive(Clone, Default)]
pub struct ModelOptions {
    pub device: Device,
    pub cpu: Cpu,
    /// By default, one for each performance core.
    pub threads: Option<usize>,
    /// The most tokens in a conversation. By default 8,192, or as many as the model knows.
    pub context: Option<usize>,
    /// Where to keep packed weights and prefixes. Without it nothing is written, and each load packs anew.
    pub cache: Option<PathBuf>,
    pub progress: Progress,
}

impl ModelOptions {
    pub fn threads(&self) -> usize {
        let allowed = || std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.unwrap_or_else(|| candle_core::utils::get_num_threads().min(allowed()))
    }

    /// Fails at once for a device or kernels that are not there.
    pub(crate) fn backend(&self) -> Result<Backend> {
        match self.device {
            Device::Auto | Device::Cpu => Backend::cpu(self.cpu, self.threads()),
            Device::Cuda | Device::Metal => {
                Err(Error::Input("this build of ruki runs on the CPU only; use --device cpu".into()))
            }
        }
    }
}

enum Engine {
    Weights(Arc<Transformer>),
    Script(Script),
}

struct Parts {
    engine: Engine,
    tokenizer: Arc<Tokenizer>,
    template: Template,
    grammars: OnceLock<Grammars>,
    prefixes: Option<PrefixStore>,
}

/// Cheap to clone. Any number of agents and threads can share one.
#[derive(Clone)]
pub struct Model {
    parts: Arc<Parts>,
    context: usize,
}

impl Model {
    /// Loads a GGUF file.
    pub fn load(path: impl AsRef<Path>, options: &ModelOptions) -> Result<Self> {
        let (backend, file) = (options.backend()?, Gguf::open(path.as_ref())?);
        let config = Config::from_gguf(&file)?;
        let context = options.context.unwrap_or(DEFAULT_CONTEXT.min(config.context));
        if context > config.context {
            return Err(
                file.error(format!("its context is {} tokens; --context {context} is too long", config.context))
            );
        }
        let tokenizer = Arc::new(Tokenizer::from_gguf(&file)?);
        if tokenizer.vocab_size() != config.vocab {
            return Err(file.error("its vocabulary and its weights differ in size"));
        }
        let source = file.optional("tokenizer.chat_template", Gguf::text)?;
        let source = source.ok_or_else(|| file.error("it has no chat template; use an instruction-tuned model"))?;
        let template = Template::new(source, &tokenizer)?;
        let identity = (file.path().canonicalize().ok(), file.stamp(), backend.name());
        let prefixes = options.cache.as_ref().map(|cache| PrefixStore::new(cache, identity));
        let weights = Transformer::load(&file, backend, options.cache.as_deref(), &options.progress)?;
        let engine = Engine::Weights(Arc::new(weights));
        Ok(Self {
            parts: Arc::new(Parts { engine, tokenizer, template, grammars: OnceLock::new(), prefixes }),
            context,
        })
    }

    /// A model for tests, which follows `script`.
    pub fn scripted(script: Script) -> Self {
        let tokenizer = Arc::new(script.tokenizer());
        let template = Template::new(CHATML, &tokenizer).expect("ruki's own template is valid");
        let parts =
            Parts { engine: Engine::Script(script), tokenizer, template, grammars: OnceLock::new(), prefixes: None };
        // Its tokens are bytes, about four to a real one.
        Self { parts: Arc::new(parts), context: 4 * DEFAULT_CONTEXT }
    }

    /// The same model with a context of at most `tokens`.
    pub fn with_context(self, tokens: usize) -> Self {
        Self { context: tokens.min(self.context), ..self }
    }

    pub fn context(&self) -> usize {
        self.context
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.parts.tokenizer
    }

    /// The name of the matrix kernels in use.
    pub fn kernels(&self) -> &'static str {
        match &self.parts.engine {
            Engine::Weights(weights) => weights.backend().name(),
            Engine::Script(_) => "script",
        }
    }

    /// An empty sequence, for working with tokens directly.
    pub fn session(&self) -> Result<Session> {
        let sequence = match &self.parts.engine {
            Engine::Weights(weights) => Box::new(Cached { cache: weights.new_cache()?, weights: Arc::clone(weights) }),
            Engine::Script(script) => script.sequence(Arc::clone(&self.parts.tokenizer), super::reading::LEAD),
        };
        Ok(Session::new(sequence, self.context))
    }

    pub(crate) fn prefixes(&self) -> Option<&PrefixStore> {
        self.parts.prefixes.as_ref()
    }

    pub(super) fn template(&self) -> &Template {
        &self.parts.template
    }

    pub(super) fn dialect(&self) -> &'static dyn Dialect {
        &ArrayDialect
    }

    pub(super) fn grammars(&self) -> &Grammars {
        self.parts.grammars.get_or_init(|| Grammars::new(&self.parts.tokenizer))
    }
}
