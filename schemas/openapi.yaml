# The outline of /openapi.json. The server fills in its own address, and the parameters of
# estimate and optimize from the tables in src/api/parameters.cpp.
openapi: 3.0.0
info:
  title: EcoCompute estimator
  version: 1.0.0
  description: Whether quantizing a language model saves GPU energy, from measurements.
servers:
  - url: /
paths:
  /:
    get:
      operationId: describe
      summary: The routes or, for a client that accepts text/html, the page
      responses:
        "200":
          description: The routes, or the page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Service"}
            text/html:
              schema: {type: string}
        "403": &unknown_host {$ref: "#/components/responses/UnknownHost"}
        "429": &too_many {$ref: "#/components/responses/TooManyRequests"}
  /v1/estimate:
    get:
      operationId: estimate
      summary: The change in energy from quantizing
      description: &needs Needs a size (params_b or model) and a card (arch or gpu).
      responses: &estimate_responses
        "200":
          description: The estimate
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Estimate"}
        "400": &refused {$ref: "#/components/responses/Refused"}
        "413": &too_large {$ref: "#/components/responses/TooLarge"}
        "414": *too_large
        "403": *unknown_host
        "429": *too_many
    post:
      operationId: estimateByPost
      summary: The same, from a JSON object of at most 8192 bytes
      description: *needs
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EstimateRequest"}
            example: {params_b: 7, gpu: RTX 4090, precision: NF4}
      responses: *estimate_responses
  /v1/optimize:
    get:
      operationId: optimize
      summary: The best precision and batch under limits or, with a demand, the best fleet
      description: *needs
      responses: &optimize_responses
        "200":
          description: The choice; `recommended` is null if nothing meets the limits
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Optimization"
                  - $ref: "#/components/schemas/FleetPlan"
        "400": *refused
        "413": *too_large
        "414": *too_large
        "403": *unknown_host
        "429": *too_many
    post:
      operationId: optimizeByPost
      summary: The same, from a JSON object of at most 8192 bytes
      description: *needs
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OptimizeRequest"}
            example: {params_b: 7, gpu: RTX 4090, max_latency_ms: 50, context: 2048}
      responses: *optimize_responses
  /v1/architectures:
    get:
      operationId: architectures
      summary: What was measured on each architecture, with dense models at batch 1
      responses:
        "200":
          description: By the architecture's name
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {$ref: "#/components/schemas/Architecture"}
        "403": *unknown_host
        "429": *too_many
  /v1/validate:
    post:
      operationId: validate
      summary: The verdict on one report. No file is opened, so its traces go unchecked
      parameters:
        - name: profile
          in: query
          allowEmptyValue: true
          schema: {type: string, enum: [v1.1-core, dataset-eligible], default: v1.1-core}
      requestBody:
        required: true
        description: An energy.json, a flat report or a session.json, of at most 250,000 bytes
        content:
          application/json:
            schema: {}
          application/yaml:
            schema: {}
      responses:
        "200":
          description: The verdict, good or bad
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Validation"}
        "400": *refused
        "413": *too_large
        "403": *unknown_host
        "429": *too_many
components:
  responses:
    Refused:
      description: The request is malformed or incomplete, or no evidence bears on it
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    UnknownHost:
      description: The Host header has a name that --allow-host did not add
      content: *error
    TooLarge:
      description: The body or the query is past its limit
      content: *error
    TooManyRequests:
      description: Only with --rate-limit
      headers:
        retry-after:
          schema: {type: integer}
      content: *error
  schemas:
    EstimateRequest: {type: object}
    OptimizeRequest: {type: object}
    Error:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: &text {type: string}
        supported: &texts {type: array, items: {type: string}}
        input: {type: object}
        detail: {type: object, additionalProperties: *text}
        endpoints: *texts
        hint: *text
    Service:
      type: object
      required: [service, endpoints]
      additionalProperties: false
      properties: {service: *text, endpoints: *texts, page: *text}
    Estimate:
      type: object
      required: [input, delta_pct, ci, basis, confidence, recommendation, verdict, notes,
                 crossover_b, anchors, arch_used, modelled, weight_gb, weight_gb_fp16, eco_gate]
      additionalProperties: false
      properties:
        input:
          type: object
          required: [params_b, arch, precision, batch, ctx]
          additionalProperties: false
          properties:
            params_b: &number {type: number}
            arch: *text
            precision: *text
            batch: &count {type: integer, minimum: 1}
            ctx: *count
            gpu: &text_or_null {type: string, nullable: true}
            engine: *text
            stack: *text_or_null
            model: *text_or_null
            prompt_tokens: *count
            tokens: *count
            baseline: *text
            cards: *count
            rate: &number_or_null {type: number, nullable: true}
            power_limit_w: *number_or_null
            host_watts: *number_or_null
        delta_pct:
          description: Percent against the baseline; below zero is a saving. Null at 16 bits
          type: number
          nullable: true
        ci: &interval
          description: Where your own measurement should land 95 times in 100
          type: array
          nullable: true
          items: *number
          minItems: 2
          maxItems: 2
        basis: &basis {type: string, enum: [measured, interpolated, estimated]}
        confidence: {type: string, enum: [high, medium, low]}
        recommendation: {type: string, enum: [quantize, do_not_quantize, depends]}
        verdict: *text
        notes: *texts
        crossover_b: *number_or_null
        anchors:
          type: array
          items:
            type: object
            required: [N, dE, model, gpu, n]
            additionalProperties: false
            properties:
              N: *number
              dE: *number
              model: *text
              gpu: *text
              n: *count
              stack_id: *text
              doi: *text_or_null
              prompt_tokens: &count_or_null {type: integer, nullable: true}
              tokens: *count_or_null
              num_gpus: *count
              baseline: *text_or_null
              perplexity_delta_percent: *number
              perplexity_delta_interval: {type: array, items: *number, minItems: 2, maxItems: 2}
              quality: {type: object}
              answers: {type: object}
        arch_used: *text
        modelled: {type: boolean}
        context_length: {type: integer, nullable: true}
        weight_gb: *number_or_null
        weight_gb_fp16: *number
        n: {type: integer, nullable: true}
        stack_id: *text_or_null
        joules_per_token: *number_or_null
        joules_per_token_interval: *interval
        tokens_per_s: *number_or_null
        tokens_per_s_interval: *interval
        limited_by: {type: string, nullable: true, enum: [memory, compute, host, null]}
        reason: *text_or_null
        cannot_run: *text_or_null
        saturated: {type: boolean}
        fleet:
          description: If one replica cannot serve the rate, the replicas that could
          type: object
          required: [replicas, cards, command]
          additionalProperties: false
          properties: {replicas: *count, cards: *count, command: *text}
        break_even_host_watts: &break_even
          description: The host's power at which the change's sign turns; null if it never does
          type: number
          nullable: true
        wall: &wall
          description: With host_watts, the figures with the host's energy added
          type: object
          nullable: true
          required: [joules_per_token, delta_percent, confidence_interval, verdict]
          additionalProperties: false
          properties:
            joules_per_token: *number
            delta_percent: *number_or_null
            confidence_interval: *interval
            verdict: {type: string, enum: [saves, costs, uncertain]}
        typical_quality_loss:
          type: object
          nullable: true
          description: What the format typically does to a model of this size, against 16 bits
          required: [metric, low, high, models]
          properties:
            metric: *text
            typical: *number
            low: *number
            high: *number
            kl_divergence: *number
            kl_low: *number
            kl_high: *number
            models: {type: integer, minimum: 0}
            derived_from: {type: string, nullable: true}
        ruins_quality: {type: boolean}
        quality:
          description: The divergence from 16 bits, if it was measured exactly on this model
          type: object
          nullable: true
          required: [method, kl_divergence, same_top_percent]
        quality_fault:
          description: Why its measured or typical loss of quality keeps it from being the pick
          type: string
          nullable: true
        decode_tokens_per_s: *number_or_null
        prompt_tokens_per_s: *number_or_null
        ttft_ms: *number_or_null
        weights_gb: *number_or_null
        cache_gb: *number_or_null
        runtime_gb: *number_or_null
        needs_gb: *number_or_null
        max_context: *count_or_null
        offloaded_gb: {type: number, minimum: 0}
        runs:
          description: If false, the figures are only what they would be with more memory
          type: boolean
        baseline_runs: {type: boolean}
        change_is_unknown:
          description: Whether the interval of the change is too wide to say anything
          type: boolean
        shape: {type: string, enum: [known, read, guessed]}
        total_params_b: *number
        active_params_b: *number
        context_limit: *count_or_null
        kv_cache: {type: string, enum: [f16, q8_0, q4_0, fp8]}
        file: *text_or_null
        pick:
          description: True in the entry of a ranking to use, and false outside a ranking
          type: boolean
        next_better:
          description: For the pick, the cheapest format that loses less quality
          type: object
          nullable: true
          required: [precision, engine, delta_percent, needs_gb, fits]
          additionalProperties: false
          properties:
            precision: *text
            engine: *text
            delta_percent: *number_or_null
            needs_gb: *number
            fits: {type: boolean, nullable: true}
        lower_power_limit:
          description: For the pick, a power limit that saves more than the next format down
          type: object
          nullable: true
          required: [power_limit_w, delta_percent, speed_delta_percent]
          additionalProperties: false
          properties: {power_limit_w: *number, delta_percent: *number, speed_delta_percent: *number}
        measurements:
          description: The nearest rows that have no baseline
          type: array
          items: {type: object, required: [gpu_model, precision, origin, credit]}
        ranking:
          description: With precision=all, any list, or a word with several meanings such as 4-bit,
            a line for each card, model and format, with the figures' keys above. The pick of each
            card and model comes first
          type: array
          items:
            type: object
            required: [gpu, model, params_b, precision, engine, pick, basis, verdict, eco_gate,
                       joules_per_token]
        display:
          description: With a ranking of one card and model, the heading, table and remarks that
            `advise` prints, as text to show. Its wording may change from one release to the next
          type: object
          required: [title, workload, columns, rows, remarks]
        per_day:
          description: With tokens_per_day, or a rate and a price, the energy, money and CO2 of a day
          type: object
          nullable: true
          required: [scope, tokens, kwh, money, kg_co2]
        perplexity_delta_pct: *number_or_null
        fits: {type: boolean, nullable: true}
        eco_gate: {type: string, enum: [allow_quant, lock_fp16]}
        lock_reason: *text_or_null
        measure_command: *text_or_null
    Architecture:
      type: object
      required: [label, precisions]
      additionalProperties: false
      properties:
        label: *text
        borrows_from: *text
        precisions:
          type: object
          additionalProperties:
            type: object
            required: [measured_range_b, crossover_b, stacks]
            additionalProperties: false
            properties:
              measured_range_b: &range {type: array, items: *number, minItems: 2, maxItems: 2}
              crossover_b: *number_or_null
              stacks:
                type: array
                items:
                  type: object
                  required: [gpu, engine, stack_id, measured_range_b, crossover_b]
                  additionalProperties: false
                  properties:
                    gpu: *text
                    engine: *text
                    stack_id: *text
                    measured_range_b: *range
                    crossover_b: *number_or_null
    Optimization:
      type: object
      required: [input, basis, verdict, feasible_count, notes, recommended]
      additionalProperties: false
      properties:
        input:
          type: object
          required: [params_b, arch, objective, constraints, grid]
          additionalProperties: false
          properties:
            params_b: *number
            arch: *text
            gpu: *text_or_null
            engine: *text
            stack: *text_or_null
            model: *text_or_null
            prompt_tokens: *count
            tokens: *count
            baseline: *text
            cards: *count
            rate: *number_or_null
            host_watts: *number_or_null
            objective: {type: string, enum: [min_energy, min_latency, max_throughput, min_vram]}
            constraints:
              type: object
              required: [max_latency_ms, max_vram_gb, min_throughput]
              additionalProperties: false
              properties:
                max_latency_ms: *number_or_null
                max_vram_gb: *number_or_null
                min_throughput: *number_or_null
            grid:
              type: object
              required: [precisions, batches, contexts, candidates]
              additionalProperties: false
              properties:
                precisions: *texts
                batches: {type: array, items: *count}
                contexts: {type: array, items: *count}
                candidates: *count
        basis:
          type: object
          required: [energy, latency, vram]
          additionalProperties: false
          properties: {energy: *text, latency: *text, vram: *text}
        verdict: *text
        feasible_count: {type: integer, minimum: 0}
        notes: *texts
        recommended: {$ref: "#/components/schemas/Candidate"}
        closest_infeasible: {$ref: "#/components/schemas/Candidate"}
        alternatives:
          type: array
          maxItems: 3
          items: {$ref: "#/components/schemas/Candidate"}
        pareto_energy_latency: &figures
          type: array
          items:
            type: object
            required: [precision, batch, context, energy_j_per_1k_tokens, latency_ms_per_token,
                       throughput_tok_s, vram_gb]
            additionalProperties: false
            properties:
              precision: *text
              batch: *count
              context: *count
              energy_j_per_1k_tokens: *number
              latency_ms_per_token: *number
              throughput_tok_s: *number
              vram_gb: *number
        tied_with: *figures
    Candidate:
      description: Null only as `recommended`
      type: object
      nullable: true
      required: [precision, batch, context, energy_j_per_1k_tokens, energy_mj_per_token,
                 energy_rel_fp16, delta_pct_vs_fp16, latency_ms_per_token, throughput_tok_s, bound,
                 vram_gb, basis, confidence, recommendation, role, summary]
      additionalProperties: false
      properties:
        precision: *text
        batch: *count
        context: *count
        energy_j_per_1k_tokens: *number
        energy_mj_per_token: {type: number, description: Millijoules}
        energy_rel_fp16: *number
        delta_pct_vs_fp16: *number
        ci: {type: array, nullable: true, items: *number, minItems: 2, maxItems: 2}
        latency_ms_per_token: *number
        throughput_tok_s: *number
        bound: {type: string, enum: [memory, compute], description: Compute includes the host}
        limited_by: {type: string, nullable: true, enum: [memory, compute, host, null]}
        vram_gb: *number
        basis:
          type: object
          required: [energy, latency, vram]
          additionalProperties: false
          properties: {energy: *basis, delta: *text_or_null, latency: *text, vram: *text}
        confidence: {type: string, enum: [medium, low]}
        recommendation: {type: string, enum: [baseline, quantize, do_not_quantize, depends]}
        break_even_host_watts: *break_even
        wall: *wall
        runs: {type: boolean, description: "If false, its energy and speed are what they would be with more memory"}
        role: {type: string, enum: [recommended, alternative, closest_infeasible]}
        summary: *text
        vs_recommended:
          type: object
          required: [energy_pct, latency_pct, throughput_pct, vram_pct]
          additionalProperties: false
          properties:
            energy_pct: *number
            latency_pct: *number
            throughput_pct: *number
            vram_pct: *number
    FleetPlan:
      description: The answer to a demand. All of it is modelled
      type: object
      required: [basis, demand, objective, verdict, recommended, tied_with, arms, assumptions, notes,
                 measure_command]
      additionalProperties: false
      properties:
        session_id: *text_or_null
        basis: {type: string, enum: [predicted]}
        model: *text_or_null
        params_b: *number
        shape: {type: string, enum: [known, read, guessed]}
        prompt_tokens: *count
        tokens: *count
        context_length: *count_or_null
        max_ttft_ms: *number_or_null
        max_tpot_ms: *number_or_null
        percentile: *number
        demand: *number
        objective: {type: string, enum: [min_energy, min_cost]}
        pue: *number
        host_watts: *number_or_null
        price: *number_or_null
        carbon: *number_or_null
        verdict: *text
        recommended: {$ref: "#/components/schemas/Fleet"}
        closest_infeasible: {$ref: "#/components/schemas/Fleet"}
        tied_with: *texts
        arms:
          description: The best fleet of each card and format, with the recommended one first
          type: array
          items: {$ref: "#/components/schemas/Fleet"}
        assumptions: *texts
        notes: *texts
        measure_command: *text_or_null
    Fleet:
      description: Null only as `recommended`
      type: object
      nullable: true
      required: [arm, gpu_model, precision, cards, replicas, ttft_ms, tpot_ms, per_year, ruled_out]
      additionalProperties: false
      properties:
        arm: *text
        gpu_model: *text_or_null
        engine: *text_or_null
        precision: *text_or_null
        cards: {type: integer, minimum: 1, description: In one replica}
        replicas: *count_or_null
        ttft_ms: *number_or_null
        tpot_ms: *number_or_null
        per_year:
          type: object
          required: [kwh, money, kg_co2]
          additionalProperties: false
          properties:
            kwh: *number_or_null
            money: *number_or_null
            kg_co2: *number_or_null
            card_cost: *number_or_null
        capacity: *number_or_null
        rate_per_replica: *number_or_null
        watts_per_replica: *number_or_null
        upper_bound: {type: boolean}
        n: {type: integer}
        ruled_out: *text_or_null
        replicas_if_slow: *count_or_null
        kwh_interval: *interval
        concurrency: *number_or_null
        max_concurrency: *count_or_null
        fits: {type: boolean, nullable: true}
        offloaded_gb: *number
        perplexity_delta_percent: *number_or_null
        typical_perplexity_percent: *number_or_null
    Validation:
      type: object
      required: [report, profile, verdict, violations, notes]
      properties:
        report: *text
        profile: {type: string, enum: [v1.1-core, dataset-eligible]}
        verdict: {type: string, enum: [schema-invalid, schema-valid, protocol-conformant]}
        violations: *texts
        notes: *texts
        format: *text
        details:
          type: array
          items:
            type: object
            properties: {clause: *text, place: *text, message: *text, remedy: *text}
