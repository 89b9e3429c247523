//! A loaded model: weights, tokenizer, template and call format.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::dialect::{Dialect, Syntax};
use super::template::Template;
use crate::decode::{Cached, Grammars, PrefixStore, Script, Sequence, Session};
use crate::kernels::{Backend, Cpu, Device};
use crate::model::random::CHATML;
use crate::model::{Config, Transformer};
use crate::tokenizer::Tokenizer;
use crate::weights::Gguf;
use crate::{Progress, Result};

const DEFAULT_CONTEXT: usize = 8192;

#[derive(Clone, Default)]
pub struct ModelOptions {
    pub device: Device,
    pub cpu: Cpu,
    /// By default, one for each performance core.
    pub threads: Option<usize>,
    /// The most tokens in a conversation. By default 8,192, or as many as the model knows.
    pub context: Option<usize>,
    /// The format of calls. By default, the one that the model's template has.
    pub dialect: Option<Dialect>,
    /// Where to keep packed weights and prefixes. Without it nothing is written, and each load packs anew.
    pub cache: Option<PathBuf>,
    pub progress: Progress,
}

impl ModelOptions {
    pub fn threads(&self) -> usize {
        let allowed = || std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.unwrap_or_else(|| candle_core::utils::get_num_threads().min(allowed()))
    }

    /// Fails for a device or kernels that are not there, and for a named GPU with less than `gpu_bytes` free.
    pub(crate) fn backend(&self, gpu_bytes: usize) -> Result<Backend> {
        // To name CPU kernels is to ask for the CPU.
        let device = if self.device == Device::Auto && self.cpu != Cpu::Auto { Device::Cpu } else { self.device };
        match device.gpu(gpu_bytes)? {
            None => Backend::cpu(self.cpu, self.threads()),
            gpu => Backend::candle(gpu, self.threads()),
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
    /// The call format that the template has.
    own_dialect: Dialect,
    knows_only_english: bool,
    grammars: OnceLock<Grammars>,
    prefixes: Option<PrefixStore>,
}

/// Cheap to clone. Any number of agents and threads can share one.
#[derive(Clone)]
pub struct Model {
    parts: Arc<Parts>,
    context: usize,
    dialect: Dialect,
}

impl Model {
    /// Loads a GGUF file.
    pub fn load(path: impl AsRef<Path>, options: &ModelOptions) -> Result<Self> {
        let file = Gguf::open(path.as_ref())?;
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
        // A file does not say which languages its model knows, but only SmolLM and SmolLM2 have this tokenizer.
        let knows_only_english = file.optional("tokenizer.ggml.pre", Gguf::text)? == Some("smollm");
        let backend = options.backend(Transformer::gpu_bytes(&file, &config, context))?;
        let identity = (file.path().canonicalize().ok(), file.stamps(), backend.name(), backend.gpu_name());
        let prefixes = options.cache.as_ref().map(|cache| PrefixStore::new(cache, identity));
        let weights = Transformer::load(&file, backend, options.cache.as_deref(), &options.progress)?;
        let (engine, own_dialect, grammars) =
            (Engine::Weights(Arc::new(weights)), Dialect::of_template(source), OnceLock::new());
        let parts = Parts { engine, tokenizer, template, own_dialect, knows_only_english, grammars, prefixes };
        Ok(Self { parts: Arc::new(parts), context, dialect: options.dialect.unwrap_or(own_dialect) })
    }

    /// A model for tests, which follows `script`. Panics if that has been given a faulty template.
    pub fn scripted(script: Script) -> Self {
        let (tokenizer, source) = (Arc::new(script.tokenizer()), script.template.as_deref());
        let template = Template::new(source.unwrap_or(CHATML), &tokenizer).expect("the script's template is valid");
        let (own_dialect, grammars) = (source.map_or(Dialect::Array, Dialect::of_template), OnceLock::new());
        let engine = Engine::Script(script);
        let parts =
            Parts { engine, tokenizer, template, own_dialect, knows_only_english: false, grammars, prefixes: None };
        // Its tokens are bytes, about four to a real one.
        Self { parts: Arc::new(parts), context: 4 * DEFAULT_CONTEXT, dialect: own_dialect }
    }

    /// The same model, made to write its calls in another format.
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether its template has a switch for reasoning before an answer.
    pub fn can_think(&self) -> bool {
        self.template().header(true) != self.template().header(false)
    }

    pub(crate) fn knows_only_english(&self) -> bool {
        self.parts.knows_only_english
    }

    /// The most memory that the cache of a conversation of `tokens` takes.
    pub fn cache_bytes(&self, tokens: usize) -> usize {
        self.weights().map_or(tokens * size_of::<u32>(), |weights| weights.config().cache_bytes(tokens))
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

    /// `None` for a script.
    pub(crate) fn weights(&self) -> Option<&Transformer> {
        if let Engine::Weights(weights) = &self.parts.engine { Some(weights) } else { None }
    }

    /// The name of the matrix kernels in use.
    pub fn kernels(&self) -> &'static str {
        self.weights().map_or("script", |weights| weights.backend().name())
    }

    /// The GPU that it runs on. `None` on the CPU.
    pub fn gpu_name(&self) -> Option<&str> {
        self.weights()?.backend().gpu_name()
    }

    /// An empty sequence, for working with tokens directly.
    pub fn session(&self) -> Result<Session> {
        Ok(Session::new(self.sequence()?, self.context))
    }

    pub(crate) fn sequence(&self) -> Result<Box<dyn Sequence>> {
        Ok(match &self.parts.engine {
            Engine::Weights(weights) => Box::new(Cached { cache: weights.new_cache(), weights: Arc::clone(weights) }),
            Engine::Script(script) => {
                let headers = [false, true].map(|thinking| self.raw_prompt(self.template().header(thinking)));
                script.sequence(
                    Arc::clone(&self.parts.tokenizer),
                    headers.into_iter().collect::<Result<_>>()?,
                    super::reading::LEAD,
                )
            }
        })
    }

    /// The tokens of a prompt that goes through no template. The markers in it count.
    pub fn raw_prompt(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.template().encode_raw(text)?.tokens)
    }

    pub(crate) fn prefixes(&self) -> Option<&PrefixStore> {
        self.parts.prefixes.as_ref()
    }

    pub(super) fn template(&self) -> &Template {
        &self.parts.template
    }

    pub(super) fn syntax(&self) -> &'static dyn Syntax {
        self.dialect.syntax()
    }

    /// Whether its template presents the tools and their results. If not, ruki's own wording does.
    pub(crate) fn knows_tools(&self) -> bool {
        self.parts.template.lists_tools && self.dialect == self.parts.own_dialect && self.dialect != Dialect::General
    }

    pub(super) fn grammars(&self) -> &Grammars {
        self.parts.grammars.get_or_init(|| Grammars::new(&self.parts.tokenizer))
    }
}
