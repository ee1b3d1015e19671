#include "runtime/evaluate.h"

#include "runtime/feeds.h"
#include "runtime/session.h"

static tn_error *fill_plan(tn_plan *plan, const tn_call *call, tn_data ***feeds) {
  tn_instruction instruction = {
      call->op,
      call->attributes,
      call->name,
      .input_count = (uint32_t)call->input_count,
      .output_count = (uint32_t)call->output_count,
      .inputs = TN_ARENA_ARRAY(&plan->arena, tn_slot_id, call->input_count),
      .first_output = (tn_slot_id)call->input_count};
  *feeds = tn_arena_copy(&plan->arena, call->inputs, call->input_count * sizeof(tn_data *));
  TN_NEED(instruction.inputs && *feeds);
  plan->input_count = call->input_count;
  for (size_t port = 0; port < call->input_count; port++) {
    tn_slot slot = {tn_type_of_data(&plan->arena, call->inputs[port])};
    TN_NEED(slot.type);
    TN_TRY(TN_PUSH(NULL, &plan->slots, slot));
    TN_TRY(tn_make_readable(&plan->arena, &(*feeds)[port]));
    instruction.inputs[port] = call->inputs[port] ? (tn_slot_id)port : TN_NO_SLOT;
  }
  for (size_t port = 0; port < call->output_count; port++) {
    TN_TRY(TN_PUSH(&plan->arena, &plan->results, (tn_slot_id)plan->slots.count));
    TN_TRY(TN_PUSH(NULL, &plan->slots, (tn_slot){&tn_unknown_type}));
  }
  TN_TRY(TN_PUSH(NULL, &plan->instructions, instruction));
  return tn_schedule(plan);
}

static tn_error *evaluate(tn_plan *plan, const tn_call *call, tn_run *run) {
  if (!call->op->bind && !call->op->execute) {
    return tn_unsupported("%s cannot run", call->op->name);
  }
  tn_data **feeds;
  TN_TRY(fill_plan(plan, call, &feeds));
  TN_TRY(tn_plan_run(plan, run, feeds, call->outputs));
  return tn_detach_results(call->outputs, call->output_count);
}

tn_error *tn_evaluate(const tn_call *call, tn_team *team) {
  tn_plan *plan;
  TN_TRY(tn_plan_new((tn_plan_options){TN_PRECISION_HIGHEST}, &plan));
  tn_team own = tn_team_begin(0);
  tn_run run;
  tn_run_begin(&run, team ? team : &own);
  tn_error *error = evaluate(plan, call, &run);
  tn_run_end(&run);
  tn_team_end(&own);
  tn_plan_release(plan);
  return error;
}

tn_error *tn_tensor_cast(tn_tensor *tensor, tn_dtype dtype, tn_tensor **out) {
  tn_arena arena = {0};
  tn_call call = {&tn_op_cast,      .name = "",     .inputs = &tensor,
                  .input_count = 1, .outputs = out, .output_count = 1};
  tn_attribute to = {"to", TN_ATTRIBUTE_INT, .integer = dtype};
  tn_error *error = tn_parse_attributes(&arena, call.op, &to, 1, &call.attributes);
  error = error ? error : tn_evaluate(&call, NULL);
  tn_arena_release(&arena);
  return error;
}
