"""`ecocompute mcp`, through the official SDK's client and line by line."""

import asyncio
import json

import pytest

from support.paths import BINARY

SEVEN_ON_ADA = {"params_b": 7, "arch": "ada"}


@pytest.fixture(params=["legacy", "auto"])
def talk(request, ecocompute):
    """Runs `conversation(client)`, once after a handshake and once in the stateless revision."""
    mcp = pytest.importorskip("mcp")
    program = mcp.StdioServerParameters(command=str(BINARY), args=["mcp"], env=ecocompute.env)

    async def run(conversation):
        async with mcp.Client(program, mode=request.param, read_timeout_seconds=120) as client:
            stateless = client.protocol_version == "2026-07-28"
            assert stateless == (request.param == "auto")
            assert (client.server_info.name, client.server_info.version) == (
                "ecocompute-estimator",
                "1.0.0",
            )
            return await conversation(client)

    return lambda conversation: asyncio.run(run(conversation))


@pytest.fixture
def call(talk):
    """The results of calls, each a name and its arguments, in one conversation."""

    def run(*calls):
        async def conversation(client):
            return [await client.call_tool(name, arguments) for name, arguments in calls]

        return talk(conversation)

    return run


def test_the_tools(talk):
    tools = {tool.name: tool for tool in talk(lambda client: client.list_tools()).tools}
    assert list(tools) == ["should_i_quantize", "list_architectures", "recommend_config", "cite"]
    assert "required" not in tools["should_i_quantize"].input_schema
    assert "required" not in tools["recommend_config"].input_schema
    assert all(tool.annotations.read_only_hint for tool in tools.values())


def test_the_tools_give_the_routes_answers(call, server):
    limited = SEVEN_ON_ADA | {"max_vram_gb": 8, "batch": 1}
    estimate, optimum, listed = call(
        ("should_i_quantize", SEVEN_ON_ADA),
        ("recommend_config", limited),
        ("list_architectures", {}),
    )
    assert estimate.structured_content == server.post("/v1/estimate", SEVEN_ON_ADA).json()
    assert optimum.structured_content == server.post("/v1/optimize", limited).json()
    assert listed.structured_content == server.get("/v1/architectures").json()
    assert json.loads(listed.content[0].text) == listed.structured_content
    for result in (estimate, optimum):
        (content,) = result.content
        summary, text = content.text.split("\n\n", 1)
        assert summary == result.structured_content["verdict"]
        assert json.loads(text) == result.structured_content


def test_a_query_overrides_only_what_it_names(call):
    given = SEVEN_ON_ADA | {"precision": "INT8"}
    card, size = call(*[("should_i_quantize", given | {"query": q}) for q in ("on a T4?", "3B")])
    for result, wanted in ((card, (7, "turing", "INT8")), (size, (3, "ada", "INT8"))):
        asked = result.structured_content["input"]
        assert (asked["params_b"], asked["arch"], asked["precision"]) == wanted


def test_cite_gives_what_the_command_gives(call, ecocompute):
    bibtex, csl = call(("cite", {"topic": "fp8"}), ("cite", {"format": "csl"}))
    assert bibtex.content[0].text == ecocompute("cite", "fp8").stdout.strip()
    assert csl.structured_content["citations"] == ecocompute("cite", "--json").json


def test_failures_are_results(call):
    unanswerable = [("should_i_quantize", {"params_b": 7}), ("cite", {"topic": "/etc/hostname"})]
    mistyped = [
        ("should_i_quantize", SEVEN_ON_ADA | wrong)
        for wrong in ({"params_b": "7"}, {"params_b": 0}, {"arch": "ADA"}, {"batch": 1.5})
    ] + [("recommend_config", {"params_b": 7, "arch": 4090})]
    results = call(*unanswerable, *mistyped)
    assert all(result.is_error and result.structured_content is None for result in results)
    prefixes = [result.content[0].text.split()[0] for result in results]
    assert prefixes == ["Error:"] * len(unanswerable) + ["Invalid"] * len(mistyped)


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})


def replies_to(ecocompute, *lines):
    served = ecocompute("mcp", input="\r\n".join(lines)).expect(0)
    return [json.loads(line) for line in served.stdout.splitlines()]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("{not json", -32700),
        ("[" * 100_000, -32700),
        (" " * 2_000_000, -32600),
        ("[]", -32600),
        ("7", -32600),
        ('{"id": 7, "method": "ping"}', -32600),
        (message("resources/list"), -32601),
        (message("tools/call", name="nope"), -32602),
        (message("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "3000"}), -32022),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_gets_an_error_and_the_next_an_answer(ecocompute, line, code):
    refusal, answer = replies_to(ecocompute, line, message("ping"))
    assert refusal["error"]["code"] == code
    assert answer == {"jsonrpc": "2.0", "id": 7, "result": {}}


def test_notifications_and_blank_lines_get_no_reply(ecocompute):
    notification = '{"jsonrpc": "2.0", "method": "notifications/initialized"}'
    (batch,) = replies_to(ecocompute, notification, "", f"[{notification}, {message('ping')}]", "")
    assert [reply["id"] for reply in batch] == [7]


@pytest.mark.parametrize(
    ("command", "route", "tool"),
    [
        ("advise", "/v1/estimate", "should_i_quantize"),
        ("gate", "/v1/estimate", "should_i_quantize"),
        ("optimize", "/v1/optimize", "recommend_config"),
    ],
)
def test_every_flag_of_a_question_is_a_parameter(ecocompute, server, command, route, tool):
    (described,) = (c for c in ecocompute("commands", "--json").json if c["name"] == command)
    # These are about a session or other files, which a server never opens, or about the output.
    keys = {
        flag["name"].replace("-", "_")
        for flag in described["flags"]
        if not flag["help"].startswith("With a session")
    } - {"evidence", "format", "json", "verbose"}
    parameters = server.get("/openapi.json").json()["paths"][route]["get"]["parameters"]
    assert keys <= {parameter["name"] for parameter in parameters}
    (reply,) = replies_to(ecocompute, message("tools/list"))
    (schema,) = (each["inputSchema"] for each in reply["result"]["tools"] if each["name"] == tool)
    assert keys <= set(schema["properties"])


@pytest.mark.parametrize(("asked", "agreed"), [("2024-11-05",) * 2, ("3000-01-01", "2025-11-25")])
def test_the_handshake_agrees_on_a_version(ecocompute, asked, agreed):
    (reply,) = replies_to(ecocompute, message("initialize", protocolVersion=asked))
    assert reply["result"]["protocolVersion"] == agreed


def test_a_configuration_for_an_amd_card(call):
    asked = {"params_b": 8, "arch": "cdna", "gpu": "MI300X", "engine": "vllm"}
    (answer,) = call(("recommend_config", asked))
    assert answer.structured_content["recommended"]["energy_mj_per_token"] > 0


def test_a_ranking_is_whole_though_its_text_is_brief(ecocompute, server):
    asked = {"gpu": "3090,4090", "model": "Qwen3-14B", "precision": "all", "context_length": "32k"}
    (reply,) = replies_to(
        ecocompute, message("tools/call", name="should_i_quantize", arguments=asked)
    )
    whole, text = reply["result"]["structuredContent"], reply["result"]["content"][0]["text"]
    assert whole == server.post("/v1/estimate", asked).json()
    assert whole["context_length"] == 32768 and len(text) < 25_000
    brief = json.loads(text.splitlines()[-1])
    for short, long in zip(brief["ranking"], whole["ranking"], strict=True):
        assert short.items() <= long.items()


def test_a_query_replaces_only_what_it_names(call):
    asked = {"query": "which is better for 8B on a 4090?", "precision": ["FP8", "AWQ"]}
    (answer,) = call(("should_i_quantize", asked))
    ranked = {line["precision"] for line in answer.structured_content["ranking"]}
    assert ranked == {"FP16", "FP8", "AWQ_INT4"}


def test_an_argument_is_understood_or_refused_by_name(call):
    served = {"params_b": 8, "gpu": "H100", "precision": "AWQ", "batch_size": 32, "cards": 2}
    understood, ranked, misspelt = call(
        ("should_i_quantize", served),
        ("should_i_quantize", {"query": "which format for 8B on 3090 with ollama"}),
        ("recommend_config", SEVEN_ON_ADA | {"max_latency": 50}),
    )
    asked = understood.structured_content["input"]
    assert (asked["precision"], asked["batch"], asked["cards"]) == ("AWQ_INT4", 32, 2)
    assert "Q4_K_M" in [line["precision"] for line in ranked.structured_content["ranking"]]
    assert misspelt.is_error and "'max_latency'" in misspelt.content[0].text
