//! Serves the one tool on standard input and output.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::task::JoinError;

use super::tool;
use crate::context::RECALL_TOOL;

pub(crate) const SERVER_NAME: &str = "tersa";
const MAX_MESSAGE_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum McpError {
    #[error("the client did not open an MCP session")]
    Handshake(#[source] Box<ServerInitializeError>),
    #[error("the MCP server stopped")]
    Stopped(#[from] JoinError),
}

/// Serves until the client closes standard input.
pub(crate) async fn serve() -> Result<(), McpError> {
    let (input, output) = rmcp::transport::stdio();
    let transport = AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES);
    match RecallServer.serve(transport).await {
        Ok(session) => Ok(session.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(McpError::Handshake(error.into())),
    }
}

struct RecallServer;

impl ServerHandler for RecallServer {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::default();
        capabilities.tools = Some(Default::default());
        ServerConfig::new(capabilities).with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![tool::definition()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != RECALL_TOOL {
            return Err(ErrorData::invalid_params(format!("the only tool is {RECALL_TOOL}"), None));
        }
        let text = tool::placeholder(request.arguments.unwrap_or_default());
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}
