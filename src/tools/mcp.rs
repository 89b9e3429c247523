//! The tools of a Model Context Protocol server that runs as a child, over its standard streams.

use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{RoleClient, RunningService};
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::runtime::{Builder, Runtime};

use super::toolbox::is_name_character;
use super::{Context, Tool};
use crate::message::{ToolOutput, ToolSpec};
use crate::process::{Child, Deadline, Program};
use crate::{Cancel, Error, Result};

/// One thread for all servers. It is never dropped, which tokio forbids inside a caller's own runtime.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("ruki-mcp").enable_all().build());

#[derive(Clone, Debug)]
pub struct McpServer {
    pub name: String,
    pub program: Program,
    /// For starting, and for each call.
    pub timeout: Duration,
}

struct Connection {
    service: RunningService<RoleClient, ()>,
    server: McpServer,
    child: Child,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl McpServer {
    /// With 30 seconds allowed.
    pub fn new(name: impl Into<String>, program: Program) -> Self {
        Self { name: name.into(), program, timeout: Duration::from_secs(30) }
    }

    /// Starts the server, which lives until the last of its tools is dropped. A tool is named
    /// `SERVER__TOOL`, so that no server can take over what the user has allowed another.
    /// What a server claims about being read-only is ignored.
    pub fn start(self, cancel: &Cancel) -> Result<Vec<Tool>> {
        let (child, input, output) = self.program.start().map_err(|error| self.error(error))?;
        let (service, listed) = self.wait(&child, cancel, async move {
            let service = ().serve((ChildStdout::from_std(output)?, ChildStdin::from_std(input)?)).await?;
            let listed = service.list_all_tools().await?;
            Ok((service, listed))
        })?;
        let connection = Arc::new(Connection { service, server: self, child });
        let tool = |listed: rmcp::model::Tool| {
            let name =
                format!("{}__{}", connection.server.name, listed.name).replace(|sign| !is_name_character(sign), "_");
            let spec = ToolSpec::new(name, listed.description.unwrap_or_default(), json!(*listed.input_schema));
            let connection = Arc::clone(&connection);
            Tool::new(spec, move |arguments, context| connection.call(&listed.name, arguments, context))
        };
        Ok(listed.into_iter().map(tool).collect())
    }

    fn error(&self, reason: impl std::fmt::Display) -> Error {
        Error::Input(format!("MCP server {}: {reason}", self.name))
    }

    fn wait<T: Send + 'static>(
        &self,
        child: &Child,
        cancel: &Cancel,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let task =
            RUNTIME.as_ref().map_err(|error| self.error(error))?.spawn(async move { _ = sender.send(work.await) });
        let outcome = Deadline::new(self.timeout, cancel).receive(&receiver);
        task.abort();
        let reason = match outcome {
            Ok(Some(Ok(value))) => return Ok(value),
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Ok(Some(Err(failure))) => failure.to_string(),
            Ok(None) => "its reply could not be read".into(),
            Err(error) => error.to_string(),
        };
        Err(match child.complaint().lines().last() {
            Some(last_words) => self.error(format!("{reason} (it last wrote: {last_words})")),
            None => self.error(reason),
        })
    }
}

impl Connection {
    fn call(&self, name: &str, arguments: &Value, context: &Context) -> Result<ToolOutput> {
        let mut request = CallToolRequestParams::new(name.to_owned());
        request.arguments = arguments.as_object().cloned();
        let peer = self.service.peer().clone();
        let result =
            self.server.wait(&self.child, &context.cancel, async move { Ok(peer.call_tool(request).await?) })?;
        Ok(ToolOutput { error: result.is_error == Some(true), ..ToolOutput::text(as_text(&result)) })
    }
}

/// Images and sound are named and left out: the model reads only text.
fn as_text(result: &CallToolResult) -> String {
    let block =
        |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("[{} left out]", block["type"].as_str().unwrap_or("content")),
        };
    match &result.structured_content {
        Some(structured) if result.content.is_empty() => structured.to_string(),
        _ => result.content.iter().map(|content| block(&json!(content))).collect::<Vec<_>>().join("\n"),
    }
}
