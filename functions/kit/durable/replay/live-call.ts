import { linkAbort } from '../../common/abort.js';
import { failedPrecondition } from '../../common/errors.js';
import { digest } from '../../common/ids.js';
import { copyAsJson, withoutUndefined } from '../../common/json.js';
import type { Action, Attempted, Call, CallState, Question } from '../../steps/call.js';
import { notRun, type Outcome, unconfirmed } from '../../steps/outcome.js';
import { fingerprintOf, type Plan, planCall } from '../../steps/plan-call.js';
import type { StepRecord } from '../state/records.js';
import { sendCallChunk } from './call-chunk.js';
import type { OpenStep } from './open-step.js';
import type { Body } from './replay-scope.js';

/** The least time that a call with no timeout of its own is started with. */
const DEFAULT_ROOM_MS = 30_000;
const MAX_ATTEMPTS_IN_DOUBT = 3;

type Runnable = Extract<Plan, { action: Action }>;

/** Takes a call that has no result yet as far as it can go. Resolves only once a result is recorded. */
export function liveCall(body: Body, step: OpenStep, call: Call): Promise<void> {
  return new LiveCall(body, step, call).advance();
}

class LiveCall {
  constructor(
    private readonly body: Body,
    private readonly step: OpenStep,
    private readonly call: Call,
  ) {}

  get #record(): StepRecord {
    return this.body.execution.records.step(this.step.key) as StepRecord;
  }

  get #state(): CallState {
    return { ...this.call.restart?.state, ...withoutUndefined(this.#record.state) };
  }

  get #idempotencyKey(): string {
    return this.call.restart?.idempotencyKey ?? digest(this.body.execution.host.runId, this.step.key);
  }

  async advance(): Promise<void> {
    for (let doubts = 1; ; doubts++) {
      const { late, asked } = this.#record;
      if (late) return this.#end(late);
      if (asked?.question.fromTool && !asked.answered) return this.#ask(asked.question);

      const plan = await planCall(this.call, this.#state);
      const attempted = plan.run ? await this.#attempt(plan) : plan;
      if ('doubt' in attempted) {
        if (doubts >= MAX_ATTEMPTS_IN_DOUBT) return this.#end(unconfirmed(attempted.doubt));
      } else if (attempted.outcome) {
        return this.#end(attempted.outcome, { ran: plan.run !== undefined });
      } else {
        return this.#ask({ editedInput: plan.run && this.#state.editedInput, ...attempted.question });
      }
    }
  }

  async #attempt({ run, action }: Runnable): Promise<Attempted> {
    const { body, step, call } = this;
    const { execution } = body;
    const { host } = execution;
    if (!this.#fits(action) || !body.mayStart) return execution.suspend(step);
    if (call.scope.abortSignal?.aborted) return { outcome: this.#state.started ? unconfirmed() : notRun() };

    const { parked = false } = this.#record;
    execution.record({ type: 'started', key: step.key, idempotent: action.idempotent });
    if (!(await host.commitBeforeEffect()) || execution.isStopped) return execution.suspend(step);
    // The commit may have brought news of an earlier attempt.
    if (this.#record.late) return { outcome: this.#record.late };
    if (execution.timeLeft <= 0 || execution.cancelSignal.aborted) {
      execution.record({ type: 'parked', key: step.key });
      return execution.suspend(step);
    }

    sendCallChunk(host, step.key, call, { input: this.#state.editedInput ?? call.input });
    const { signal: abortSignal, abort, release } = linkAbort(call.scope.abortSignal);
    const journal = body.nested(step, parked);
    const running = run({
      scope: { journal, context: call.scope.context, abortSignal },
      idempotencyKey: this.#idempotencyKey,
      resumed: structuredClone(this.#state.resumed),
      maxResultBytes: host.maxResultBytes,
    });
    const attempted = await this.#withinTime(running, action);
    if (!attempted) abort(new DOMException('The call timed out.', 'TimeoutError'));
    journal.close();
    step.abandonChildren();
    release();
    if (attempted) return attempted;
    void running.then(async (late) => {
      if ('outcome' in late && late.outcome) await this.#commitLate(late.outcome);
    });
    return { doubt: 'it timed out' };
  }

  #fits({ timeoutSeconds }: Action): boolean {
    const { execution } = this.body;
    const { allowedMs, longestAllowedMs } = execution.host.time;
    if (timeoutSeconds === undefined) return execution.timeLeft >= Math.min(DEFAULT_ROOM_MS, allowedMs / 2);
    if (timeoutSeconds * 1000 >= longestAllowedMs) {
      const message =
        `"${this.call.name}" may take ${timeoutSeconds} s, but the function has ${longestAllowedMs / 1000} s to work ` +
        "with. Lower the tool's timeoutSeconds, or raise the function's.";
      execution.halt({ type: 'failed', error: failedPrecondition('timeout-too-long', message) });
    }
    return execution.timeLeft >= timeoutSeconds * 1000;
  }

  /** Undefined when the time ran out. The timer ends with the execution, so a parked call never times out. */
  #withinTime(running: Promise<Attempted>, { timeoutSeconds }: Action): Promise<Attempted | undefined> {
    const { execution } = this.body;
    const limitMs = Math.min((timeoutSeconds ?? Number.POSITIVE_INFINITY) * 1000, execution.timeLeft);
    return new Promise((resolve) => {
      const stopTimer = execution.onStop(execution.host.clock.after(limitMs, () => resolve(undefined)));
      void running.then(resolve).then(stopTimer);
    });
  }

  async #end(outcome: Outcome, { ran = false } = {}): Promise<void> {
    const { body, step, call } = this;
    const stored = this.#toStored(outcome);
    if (await body.conclude(step.key, { outcome: stored }, { commit: ran })) {
      return sendCallChunk(body.execution.host, step.key, call, { outcome: stored });
    }
    if (ran) await this.#commitLate(outcome);
    return body.execution.suspend(step);
  }

  #commitLate(outcome: Outcome): Promise<void> {
    const { host } = this.body.execution;
    return host.commitLate({
      type: 'late',
      key: this.step.key,
      outcome: this.#toStored(outcome),
      at: host.clock.now(),
    });
  }

  #toStored({ original, ...outcome }: Outcome): Outcome {
    return copyAsJson({ ...outcome, editedInput: this.#state.started ? this.#state.editedInput : undefined });
  }

  async #ask(question: Question): Promise<void> {
    const { body, step, call } = this;
    const { execution } = body;
    const { key } = step;
    const commit = question.fromTool === true;
    if (call.returnsQuestions && question.kind !== 'uncertain') {
      const result = { question, idempotencyKey: this.#idempotencyKey };
      return (await body.conclude(key, result, { commit })) ? undefined : execution.suspend(step);
    }

    const action = await call.action().catch(() => undefined);
    if (!action || 'missing' in action)
      return this.#end(unconfirmed('it was started, and the tool has since gone'));
    execution.record({ type: 'asked', key, question, fingerprint: fingerprintOf(call, action) });
    const { input, output, untrusted } = action.schemas();
    return execution.suspend(step, {
      key,
      question,
      approver: action.approver,
      tool: call.name,
      ref: call.ref,
      input: question.editedInput ?? call.input,
      schema: question.kind === 'approval' ? input : output,
      untrusted,
    });
  }
}
