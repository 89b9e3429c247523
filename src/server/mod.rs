//! The agent over HTTP: OpenAI's and Anthropic's protocols, and a page to ask from.

mod anthropic;
mod caches;
mod completions;
mod fields;
mod guard;
mod history;
mod job;
mod openai;
mod page;
mod refusal;
mod reply;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use serde_json::json;
use tokio::sync::Semaphore;

use caches::Caches;
use refusal::Refusal;

use crate::archive::Archive;
use crate::tools::Toolbox;
use crate::{Error, Model, Options, Result};

/// Schemas are compiled by recursion, and may be nested as deeply as a body.
const STACK_BYTES: usize = 16 << 20;
const SHORTEST_TOKEN: usize = 16;

#[derive(Clone)]
pub struct ServerOptions {
    /// Any but a loopback address needs `api_key`. Port 0 takes a free one.
    pub address: SocketAddr,
    /// If it is set, every request needs it or the token.
    pub api_key: Option<String>,
    /// Opens the page and ruki's own tools. By default it is new at each start.
    pub token: String,
    /// What replies call the model.
    pub model_name: String,
    /// The memory for all KV caches. By default, that of two full contexts.
    pub cache_bytes: Option<usize>,
    /// The most requests that run or wait.
    pub queue: usize,
    /// ruki's own tools, and the archive in which the page shows sources.
    pub tools: Toolbox,
    pub archive: Option<Arc<Archive>>,
    /// The tools that run without approval.
    pub allowed: Vec<String>,
    /// The settings where a request has none. Its `system` is for the page alone.
    pub agent: Options,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            api_key: None,
            token: random_id(""),
            model_name: "ruki".into(),
            cache_bytes: None,
            queue: 32,
            tools: Toolbox::default(),
            archive: None,
            allowed: Vec::new(),
            agent: Options::default(),
        }
    }
}

impl ServerOptions {
    /// Takes the port, which can be done before a model is loaded.
    pub fn listen(&self) -> Result<TcpListener> {
        if self.api_key.as_ref().map_or(!self.address.ip().is_loopback(), String::is_empty) {
            return Err(Error::Input(format!("{} needs an API key; set RUKI_API_KEY or --api-key", self.address.ip())));
        }
        if self.token.len() < SHORTEST_TOKEN || !self.token.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Error::Input(format!("a token is {SHORTEST_TOKEN} or more Latin letters and digits")));
        }
        TcpListener::bind(self.address)
            .map_err(Error::io(format!("cannot listen on {}; try another --port", self.address)))
    }
}

fn random_id(prefix: &str) -> String {
    format!("{prefix}{:032x}", rand::random::<u128>())
}

/// What all requests share.
struct Shared {
    model: Model,
    options: ServerOptions,
    caches: Caches,
    /// Those of the last request that had any. A client sends the same ones each time.
    recent_tools: Mutex<Toolbox>,
    places: Arc<Semaphore>,
    approvals: page::Approvals,
    host_name: Option<String>,
}

pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
}

impl Server {
    /// `listener` comes from [`ServerOptions::listen`].
    pub fn new(model: &Model, listener: TcpListener, mut options: ServerOptions) -> Result<Self> {
        options.address = listener.local_addr().map_err(Error::io("cannot listen"))?;
        let shared = Shared {
            model: model.clone(),
            caches: Caches::new(model, options.cache_bytes)?,
            recent_tools: Mutex::default(),
            places: Arc::new(Semaphore::new(options.queue)),
            approvals: page::Approvals::default(),
            host_name: sysinfo::System::host_name().ok(),
            options,
        };
        Ok(Self { shared: Arc::new(shared), listener })
    }

    /// Where this machine reaches it.
    pub fn address(&self) -> SocketAddr {
        let address = self.shared.options.address;
        if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
    }

    pub fn page_url(&self) -> String {
        format!("http://{}/?token={}", self.address(), self.shared.options.token)
    }

    /// Serves until the process ends.
    pub fn run(self) -> Result<()> {
        let Self { shared, listener } = self;
        let caches = Arc::clone(&shared);
        let routes = Router::new()
            .route("/v1/chat/completions", post(openai::chat))
            .route("/v1/completions", post(completions::complete))
            .route("/v1/models", get(openai::models))
            .route("/v1/models/{*name}", get(openai::model))
            .route("/v1/messages", post(anthropic::message))
            .route("/v1/messages/count_tokens", post(anthropic::count_tokens))
            .route("/health", get(async move || axum::Json(json!(caches.caches.load()))))
            .route("/", get(page::show))
            .route("/page/ask", post(page::ask))
            .route("/page/approve", post(page::approve))
            .route("/page/source", post(page::source))
            .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such path; the API is under /v1"))
            .method_not_allowed_fallback(async || {
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method")
            })
            .layer(axum::middleware::from_fn_with_state(Arc::clone(&shared), guard::guard))
            .with_state(shared);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime
            .enable_all()
            .thread_stack_size(STACK_BYTES)
            .build()
            .map_err(Error::io("cannot start the server"))?;
        let serving = runtime.block_on(async {
            listener.set_nonblocking(true)?;
            // A token is a small packet, which must not wait for the next.
            let listener = axum::serve::ListenerExt::tap_io(tokio::net::TcpListener::from_std(listener)?, |stream| {
                let _ = stream.set_nodelay(true);
            });
            axum::serve(listener, routes).await
        });
        serving.map_err(Error::io("the server failed"))
    }
}
