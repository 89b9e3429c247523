//! `ruki serve`

use super::args::ServeArgs;
use super::ask::Setup;
use super::terminal::{print_line, tell_line};
use crate::app::App;
use crate::server::{Server, ServerOptions};
use crate::{Error, Result};

pub fn run(app: &App, args: &ServeArgs) -> Result<()> {
    if args.agent.tool_choice != "auto" {
        return Err(Error::Input("--tool-choice is for each request to give".into()));
    }
    let defaults = ServerOptions::default();
    let options = ServerOptions {
        address: (args.host, args.port).into(),
        api_key: args.api_key.clone().or(std::env::var("RUKI_API_KEY").ok()),
        token: std::env::var("RUKI_TOKEN").unwrap_or(defaults.token.clone()),
        cache_bytes: args.cache_mb.map(|mebibytes| mebibytes.saturating_mul(1 << 20)),
        queue: args.queue.into(),
        ..defaults
    };
    let listener = options.listen()?;
    let Setup { model, model_name, tools, archive, allowed, options: agent } = Setup::new(app, &args.agent)?;
    let server =
        Server::new(&model, listener, ServerOptions { model_name, tools, archive, allowed, agent, ..options })?;
    tell_line(format!("OpenAI base URL: http://{0}/v1\nAnthropic base URL: http://{0}\nThe page:", server.address()));
    print_line(server.page_url())?;
    server.run()
}
