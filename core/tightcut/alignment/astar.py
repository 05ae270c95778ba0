"""Find the path of minimum cost through a `CostLattice` by A* search.

The graph. Anchors divide the lattice into rectangular regions, which are searched one at a time. A
node is a position i in the old text, a position j in the new text, and a state that tells whether
the path is inside a cut. The nodes of a region are numbered by i, then by j, then by state.

The heuristic. It is the insertion cost of the new tokens that remain unmatched if the rest of the
new text is matched with the rest of the old text in any order. No path can cost less, so it is
admissible. To compute it, the last occurrences of a token ID in both texts become partners, then
the second-last, and so on. A new token is unmatchable once the path has passed its partner, which
takes one comparison per step. The search adds each step's change in the heuristic to the step's
cost, so the cost of a node is already its priority.

The queue. Costs are small integers, so the priority queue is a circular array of buckets, one for
each cost (Dial's algorithm). A bucket is a linked list in a pool of entries. An entry holds the
index of the next entry in its high 32 bits, and a node in its low 32 bits.
"""

import numpy as np
from numpy.typing import NDArray

from tightcut.alignment.costs import CUT_OPEN_COST, SPLICE_COST_FACTOR, CostLattice
from tightcut.alignment.jit import JitKernel
from tightcut.alignment.tokens import BoolArray, IntArray

_STATE_KEEP = 0
_STATE_TRIM = 1
_STATE_PASSAGE = 2
_STATE_COUNT = 3

# Among steps that reach a node at equal cost the lowest number wins, which keeps the latest tokens.
# The steps that leave one state have consecutive numbers.
_STEP_MATCH = 0  # Pass an old token and an equal new token.
_STEP_INSERT = 1  # Pass a new token.
_STEP_REPLACE = 2  # Pass an old token and a new token without matching them.
_STEP_SKIP = 3  # Pass a skippable old token without opening a cut.
_STEP_OPEN_TRIM = 4  # Pass the first old token of a cut.
_STEP_OPEN_PASSAGE = 5
_STEP_CLOSE_TRIM = 6  # Return to _STATE_KEEP without passing a token.
_STEP_EXTEND_TRIM = 7  # Pass another old token of a cut.
_STEP_CLOSE_PASSAGE = 8
_STEP_EXTEND_PASSAGE = 9

_BUCKET_COUNT = 2048  # Greater than the cost of any single step.
_QUEUE_ENTRIES_PER_NODE = 4
_NO_ENTRY = 0  # Ends a linked list, so the pool does not use this index.
_NODE_BITS = 32
_NODE_MASK = 2**_NODE_BITS - 1
_INFINITE_COST = 2**31 - 1

# A square region with a shorter side usually has equal tokens in both texts, and needs no search.
_SMALL_REGION_SIDE = 12


def find_min_cost_path(
    lattice: CostLattice, old_anchors: IntArray, new_anchors: IntArray, source_indices: IntArray
) -> int:
    """Find the cheapest path through `lattice` that passes every anchor outside a cut.

    Args:
        lattice: The costs.
        old_anchors: The position of each anchor in the old text, in ascending order. The path runs
            from the first anchor to the last.
        new_anchors: The position of each anchor in the new text.
        source_indices: The output. For each new token on the path, it receives the index of the
            matching old token, or -1.

    Returns:
        The cost of the path.
    """
    if len(old_anchors) < 2:
        return 0
    heights = np.diff(old_anchors) + 1
    widths = np.diff(new_anchors) + 1
    cell_counts = heights * widths
    max_node_count = _STATE_COUNT * int(cell_counts.max())
    max_old_id = lattice.old_ids[old_anchors[0] : old_anchors[-1]].max(initial=0)
    max_new_id = lattice.new_ids[new_anchors[0] : new_anchors[-1]].max(initial=0)

    is_small_square = (heights == widths) & (widths < _SMALL_REGION_SIDE)
    estimated_step_count = int(np.where(is_small_square, widths, 2 * cell_counts).sum())
    run_astar = _run_astar.select_implementation(estimated_step_count)
    total_cost = run_astar(
        *lattice,
        old_anchors=np.ascontiguousarray(old_anchors),
        new_anchors=np.ascontiguousarray(new_anchors),
        source_indices=source_indices,
        best_costs=np.empty(max_node_count, np.int32),
        best_steps=np.empty(max_node_count, np.int8),
        bucket_heads=np.full(_BUCKET_COUNT, _NO_ENTRY),
        entries=np.empty(_QUEUE_ENTRIES_PER_NODE * max_node_count + 1, np.int64),
        last_occurrences=np.full(max(max_old_id, max_new_id) + 1, -1),
        old_partners=np.empty(heights.max(), np.int64),
        new_partners=np.empty(widths.max(), np.int64),
    )
    return int(total_cost)


@JitKernel
def _run_astar(
    old_ids: IntArray,
    new_ids: IntArray,
    insertion_costs: IntArray,
    deletion_costs: IntArray,
    trim_costs: IntArray,
    merge_costs: IntArray,
    is_skippable: BoolArray,
    boundary_costs: IntArray,
    is_new_sentence_start: BoolArray,
    old_anchors: IntArray,
    new_anchors: IntArray,
    source_indices: IntArray,
    best_costs: NDArray[np.int32],
    best_steps: NDArray[np.int8],
    bucket_heads: IntArray,
    entries: IntArray,
    last_occurrences: IntArray,
    old_partners: IntArray,
    new_partners: IntArray,
) -> int:
    """Search each region between consecutive anchors, and return the total cost.

    This is a single function, and the caller allocates its buffers, because that halves numba's
    compile time. The arguments are the fields of `CostLattice`, those of `find_min_cost_path`, and
    these buffers, which all regions reuse:

    Args:
        best_costs: For each node, the lowest known cost, including the change in the heuristic.
        best_steps: For each node, the last step of the path with that cost.
        bucket_heads: The first entry of each bucket. All are `_NO_ENTRY` between regions.
        entries: The pool of queue entries.
        last_occurrences: For each token ID, its last old token without a partner. All are -1
            between regions.
        old_partners: For each old token of the region, the index of its new partner, or -1.
        new_partners: For each new token of the region, the index of its old partner, or -1.
    """
    total_cost = 0
    for region in range(len(old_anchors) - 1):
        old_start = old_anchors[region]
        old_stop = old_anchors[region + 1]
        new_start = new_anchors[region]
        new_stop = new_anchors[region + 1]

        # 1. Most regions have equal tokens in both texts, and match at no cost without a search.
        if old_stop - old_start == new_stop - new_start:
            i = old_start
            j = new_start
            while j < new_stop and old_ids[i] == new_ids[j]:
                if merge_costs[i] > 0 and not is_new_sentence_start[j + 1]:
                    break
                source_indices[j] = i
                i += 1
                j += 1
            if j == new_stop:
                continue

        # 2. Assign the partners, from the last tokens backward. During the first two loops,
        # `old_partners` links each old token to the previous occurrence of its ID.
        for i in range(old_start, old_stop):
            old_partners[i - old_start] = last_occurrences[old_ids[i]]
            last_occurrences[old_ids[i]] = i
        for j in range(new_stop - 1, new_start - 1, -1):
            source_indices[j] = -1
            partner = last_occurrences[new_ids[j]]
            new_partners[j - new_start] = partner
            if partner >= 0:
                last_occurrences[new_ids[j]] = old_partners[partner - old_start]
            else:
                total_cost += insertion_costs[j]  # The heuristic at the start of the region.
        for i in range(old_start, old_stop):
            old_partners[i - old_start] = -1
            last_occurrences[old_ids[i]] = -1
        for j in range(new_start, new_stop):
            partner = new_partners[j - new_start]
            if partner >= 0:
                old_partners[partner - old_start] = j

        # 3. Start with a queue that holds only node 0, in entry 1.
        width = new_stop - new_start + 1
        row_stride = _STATE_COUNT * width
        node_count = row_stride * (old_stop - old_start + 1)
        goal_node = node_count - _STATE_COUNT + _STATE_KEEP
        for node in range(node_count):
            best_costs[node] = _INFINITE_COST
        best_costs[0] = 0
        entries[1] = 0
        bucket_heads[0] = 1
        last_allocated_entry = 1
        first_free_entry = _NO_ENTRY
        current_cost = 0
        max_queued_cost = 0

        # 4. Expand nodes in order of cost. Continuing through all nodes that cost as much as the
        # goal visits every optimal path, so that only the step numbers break ties.
        while current_cost <= best_costs[goal_node]:
            # Pop a node, and move its entry to the free list.
            bucket = current_cost % _BUCKET_COUNT
            entry = bucket_heads[bucket]
            if entry == _NO_ENTRY:
                current_cost += 1
                continue
            node = entries[entry] & _NODE_MASK
            bucket_heads[bucket] = entries[entry] >> _NODE_BITS
            entries[entry] = first_free_entry
            first_free_entry = entry
            if current_cost > best_costs[node]:
                continue  # The node was queued again at a lower cost, and has been expanded.

            state = node % _STATE_COUNT
            cell = node // _STATE_COUNT
            i = old_start + cell // width
            j = new_start + cell % width
            has_old = i < old_stop
            has_new = j < new_stop
            if state == _STATE_KEEP:
                first_step = _STEP_MATCH
                last_step = _STEP_OPEN_PASSAGE
            elif state == _STATE_TRIM:
                first_step = _STEP_CLOSE_TRIM
                last_step = _STEP_EXTEND_TRIM
            else:
                first_step = _STEP_CLOSE_PASSAGE
                last_step = _STEP_EXTEND_PASSAGE

            # A cut costs more inside a new sentence, particularly after an old sentence's end.
            open_cost = CUT_OPEN_COST
            passage_edge_cost = boundary_costs[i]
            if not is_new_sentence_start[j]:
                passage_edge_cost *= SPLICE_COST_FACTOR
                if i > 0:
                    open_cost += merge_costs[i - 1]

            # The heuristic falls when a step passes an unmatchable new token. It rises when a step
            # passes an old token but not that token's partner.
            heuristic_fall = 0
            if has_new and new_partners[j - new_start] < i:
                heuristic_fall = insertion_costs[j]
            diagonal_cost = -heuristic_fall  # Common to the steps that pass both tokens.
            deletion_cost = 0  # Common to the steps that pass only the old token.
            if has_old:
                partner = old_partners[i - old_start]
                deletion_cost = deletion_costs[i]
                if partner >= j:
                    deletion_cost += insertion_costs[partner]
                if partner > j:
                    diagonal_cost += insertion_costs[partner]
                if has_new and not is_new_sentence_start[j + 1]:
                    diagonal_cost += merge_costs[i]

            next_row_node = node + row_stride
            for step in range(first_step, last_step + 1):
                if step == _STEP_CLOSE_TRIM:
                    next_node = node - _STATE_TRIM
                    step_cost = boundary_costs[i]
                elif step == _STEP_CLOSE_PASSAGE:
                    next_node = node - _STATE_PASSAGE
                    step_cost = passage_edge_cost
                elif step == _STEP_INSERT and has_new:
                    next_node = node + _STATE_COUNT
                    step_cost = insertion_costs[j] - heuristic_fall
                elif not has_old:
                    continue
                elif step == _STEP_MATCH and has_new and old_ids[i] == new_ids[j]:
                    next_node = next_row_node + _STATE_COUNT
                    step_cost = diagonal_cost
                elif step == _STEP_REPLACE and has_new:
                    next_node = next_row_node + _STATE_COUNT
                    step_cost = diagonal_cost + insertion_costs[j] + deletion_costs[i]
                elif step == _STEP_SKIP and is_skippable[i]:
                    next_node = next_row_node
                    step_cost = deletion_cost
                elif step == _STEP_OPEN_TRIM:
                    next_node = next_row_node + _STATE_TRIM
                    step_cost = deletion_cost + open_cost + boundary_costs[i] + trim_costs[i]
                elif step == _STEP_OPEN_PASSAGE:
                    next_node = next_row_node + _STATE_PASSAGE
                    step_cost = deletion_cost + open_cost + passage_edge_cost
                elif step == _STEP_EXTEND_TRIM:
                    next_node = next_row_node
                    step_cost = deletion_cost + trim_costs[i]
                elif step == _STEP_EXTEND_PASSAGE:
                    next_node = next_row_node
                    step_cost = deletion_cost
                else:
                    continue

                cost = current_cost + step_cost
                if cost < best_costs[next_node]:
                    best_costs[next_node] = cost
                    best_steps[next_node] = step
                    # Push the node, in a free entry if there is one.
                    if first_free_entry != _NO_ENTRY:
                        entry = first_free_entry
                        first_free_entry = entries[entry]
                    else:
                        last_allocated_entry += 1
                        entry = last_allocated_entry
                    bucket = cost % _BUCKET_COUNT
                    entries[entry] = (bucket_heads[bucket] << _NODE_BITS) | next_node
                    bucket_heads[bucket] = entry
                    max_queued_cost = max(max_queued_cost, cost)
                elif cost == best_costs[next_node] and step < best_steps[next_node]:
                    best_steps[next_node] = step

        total_cost += best_costs[goal_node]
        for cost in range(current_cost, max_queued_cost + 1):
            bucket_heads[cost % _BUCKET_COUNT] = _NO_ENTRY

        # 5. Trace the path back from the goal, and record its matches.
        i = old_stop
        j = new_stop
        state = _STATE_KEEP
        while i > old_start or j > new_start:
            node = row_stride * (i - old_start) + _STATE_COUNT * (j - new_start) + state
            best_step = best_steps[node]
            if best_step == _STEP_MATCH:
                i -= 1
                j -= 1
                source_indices[j] = i
            elif best_step == _STEP_INSERT:
                j -= 1
            elif best_step == _STEP_REPLACE:
                i -= 1
                j -= 1
            elif best_step == _STEP_CLOSE_TRIM:
                state = _STATE_TRIM
            elif best_step == _STEP_CLOSE_PASSAGE:
                state = _STATE_PASSAGE
            elif best_step <= _STEP_OPEN_PASSAGE:  # A skip, or the start of a cut.
                i -= 1
                state = _STATE_KEEP
            else:  # The extension of a cut.
                i -= 1
    return total_cost
