//! The command line's grammar.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::kernels::Cpu;
use crate::{Device, Dialect, ModelOptions, Progress, store};

const EXAMPLES: &str = "Examples:
  ruki ask \"How tall was Nikolai Gumilev?\"
  ruki ask --kb ~/Documents --json \"When does the lease end?\"
  ruki tools call calculate '{\"expression\": \"48213 * 7919\"}'";

const ASK_EXAMPLES: &str = "Examples:
  ruki ask --kb ~/Documents \"When does the lease end?\"
  ruki ask --model model.gguf --trace \"What is 48213 times 7919?\"
  ruki ask --no-tools < question.txt";

const BENCH_EXAMPLES: &str = "Examples:
  ruki bench --model smollm2 --json
  ruki bench --prompt 32,512 --depth 0,4096 --threads 2,4 --markdown --chart speed.svg
  ruki bench --perplexity book.txt";

/// An offline agent that answers from your documents and local tools.
#[derive(Parser)]
#[command(name = "ruki", version, after_help = EXAMPLES)]
pub struct Cli {
    /// Settings to use in place of config.toml in your config folder
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Answer one question
    #[command(after_help = ASK_EXAMPLES)]
    Ask {
        /// The question. With none, or with -, it is read from standard input
        question: Option<String>,
        #[command(flatten)]
        agent: AgentArgs,
        #[command(flatten)]
        output: Output,
    },
    /// Hold a conversation
    Chat {
        /// Take up a saved chat
        #[arg(long, value_name = "NAME")]
        resume: Option<String>,
        #[command(flatten)]
        agent: AgentArgs,
    },
    /// Serve the OpenAI and Anthropic protocols, and a page to ask from
    Serve(ServeArgs),
    /// Search the archive, with no model
    Search {
        query: String,
        /// How many passages to show
        #[arg(long, default_value_t = 10)]
        limit: usize,
        #[command(flatten)]
        kb: Kb,
        #[command(flatten)]
        output: Output,
    },
    /// Bring the index up to date, and list the files that cannot be read
    Index {
        #[command(flatten)]
        kb: Kb,
        #[command(flatten)]
        output: Output,
    },
    /// Remove a saved chat, or all that ruki has derived from a folder
    #[command(arg_required_else_help = true)]
    Forget {
        /// A folder whose indexes to remove; repeatable
        #[arg(long, value_name = "DIR")]
        kb: Vec<PathBuf>,
        /// A saved chat to remove; repeatable
        #[arg(long, value_name = "NAME")]
        chat: Vec<String>,
    },
    /// List the tools, or run one with no model
    Tools {
        #[command(subcommand)]
        call: Option<ToolsCommand>,
        #[command(flatten)]
        kb: Kb,
        #[command(flatten)]
        output: Output,
    },
    /// Download a model and make it ready to run
    Pull {
        /// A catalogue name, a hub repository or a safetensors folder
        model: String,
    },
    /// List the catalogue, and what is on disk
    Models {
        #[command(flatten)]
        output: Output,
    },
    /// Measure tokens a second, or perplexity
    #[command(after_help = BENCH_EXAMPLES, mut_arg("threads", |threads| threads.value_delimiter(',')))]
    Bench(BenchArgs),
    /// Print a script of completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Parse one file from standard input, for an indexing ruki
    #[command(hide = true)]
    ReadFile { extension: String },
}

#[derive(Subcommand)]
pub enum ToolsCommand {
    /// Check the arguments and run the tool
    Call {
        name: String,
        /// The arguments, as a JSON object
        #[arg(default_value = "{}", value_name = "JSON")]
        arguments: String,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Args)]
pub struct Kb {
    /// A folder of documents; repeatable [default: the configured folders, else ./kb]
    #[arg(long = "kb", global = true, value_name = "DIR")]
    pub folders: Vec<PathBuf>,
}

#[derive(Args)]
pub struct AgentArgs {
    #[command(flatten)]
    pub kb: Kb,
    /// Answer from the model's memory
    #[arg(long)]
    pub no_tools: bool,
    /// auto, none, required, or the name of a tool to call
    #[arg(long, default_value = "auto", value_name = "CHOICE")]
    pub tool_choice: String,
    /// Let a tool run without asking; repeatable
    #[arg(long, value_name = "TOOL")]
    pub allow: Vec<String>,
    /// Instructions for the model
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// Show all that the model reads and does, on standard error
    #[arg(long)]
    pub trace: bool,
    /// Let the model reason first, where it can. The reasoning goes to standard error
    #[arg(long)]
    pub think: bool,
    /// Check no guessed tokens: one token a pass
    #[arg(long)]
    pub no_drafts: bool,
    #[command(flatten)]
    pub model: ModelArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// A catalogue name, a hub repository, a .gguf file or a safetensors folder [default: qwen3-4b]
    #[arg(long = "model", value_name = "M")]
    pub name: Option<String>,
    /// [default: the performance cores]
    #[arg(long, action = clap::ArgAction::Set, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Vec<u16>,
    /// The most tokens in a conversation [default: 8192]
    #[arg(long)]
    pub context: Option<NonZeroUsize>,
    /// The most tokens in a reply
    #[arg(long, default_value = "1024")]
    pub max_tokens: NonZeroUsize,
    #[arg(long, value_enum, default_value_t)]
    pub device: Device,
    /// The CPU kernels
    #[arg(long, value_enum, default_value_t)]
    pub cpu: Cpu,
    /// The format of tool calls [default: the one in the model's template]
    #[arg(long, value_enum)]
    pub dialect: Option<Dialect>,
    /// Never download
    #[arg(long)]
    pub offline: bool,
    /// For sampling [default: a new one each run]
    #[arg(long)]
    pub seed: Option<u64>,
    /// 0 always takes the likeliest token
    #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
    pub temperature: f64,
    /// With a temperature, draw only from the likeliest tokens that together have this probability
    #[arg(long, value_name = "P")]
    pub top_p: Option<f64>,
}

impl ModelArgs {
    pub fn options(&self, progress: &Progress) -> ModelOptions {
        ModelOptions {
            device: self.device,
            cpu: self.cpu,
            threads: self.threads.first().copied().map(usize::from),
            context: self.context.map(usize::from),
            dialect: self.dialect,
            cache: store::cache_folder(),
            progress: progress.clone(),
        }
    }
}

#[derive(Args)]
pub struct ServeArgs {
    /// 0 takes a free one
    #[arg(long, default_value_t = 7854)]
    pub port: u16,
    /// The address to listen on. Any but loopback needs an API key
    #[arg(long, default_value = "127.0.0.1")]
    pub host: IpAddr,
    /// Refuse requests without this key. Other users of the machine can read it here, and not in RUKI_API_KEY
    #[arg(long, value_name = "KEY")]
    pub api_key: Option<String>,
    /// The memory for all KV caches, in MiB [default: that of two full contexts]
    #[arg(long, value_name = "N")]
    pub cache_mb: Option<usize>,
    /// The most requests that run or wait; more get a 429
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub queue: u16,
    #[command(flatten)]
    pub agent: AgentArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// Tokens to prefill. This, --depth and --threads take lists, such as 32,512
    #[arg(long, default_value = "512", value_delimiter = ',')]
    pub prompt: Vec<usize>,
    /// Tokens to decode, one a pass
    #[arg(long = "gen", default_value_t = 32, value_name = "GEN")]
    pub generate: usize,
    /// Tokens in the cache before each run
    #[arg(long, default_value = "0", value_delimiter = ',')]
    pub depth: Vec<usize>,
    /// Timed runs after the warm-up
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
    /// Measure the perplexity of a UTF-8 text instead
    #[arg(long, value_name = "FILE")]
    pub perplexity: Option<PathBuf>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// Also draw the results, as SVG
    #[arg(long, value_name = "FILE", conflicts_with = "perplexity")]
    pub chart: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub model: ModelArgs,
}
