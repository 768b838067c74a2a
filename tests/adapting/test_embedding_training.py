from itertools import count
from threading import Event

import numpy as np
import pytest
from tiny_models import matrices, of_family

pytestmark = pytest.mark.slow
FAMILIES = ["tied", "untied", "gemma2", "gemma3", "qwen3_5", "cohere", "granite", "phi"]


@pytest.fixture
def training(torch):
    from tokenizer_core.adapting import embedding_training

    return embedding_training


def next_token_batch(training, ids):
    targets = ids[:, 1:].reshape(-1, 1).numpy()
    return training.Batch(ids[:, :-1].numpy(), targets, np.ones(1, np.float32))


def test_targets_are_what_follows_the_same_context(training):
    ids = np.array([5, 1, 2, 7, 1, 3, 7, 1, 4, 9], np.int32)
    batch = training.BatchSampler(ids, 1, 100).batch()
    assert batch.ids.tolist() == [ids[:-1].tolist()]
    assert batch.targets[:, 0].tolist() == ids[1:].tolist()
    after_one, after_two = np.split(batch.targets[4, 1:], 2)
    assert ({*after_one}, {*after_two}) == ({2, 3, 4}, {3, 4})
    assert batch.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("highest_id", [30, 48])
def test_the_loss_and_gradient_are_those_of_the_whole_model(torch, training, family, highest_id):
    """With ids below 30, the batch holds no new token. Ids 48 and 49 are padding."""
    model = of_family(torch, family, 50)
    ids = torch.randint(highest_id, (2, 12))
    logits = model(ids[:, :-1]).logits.flatten(0, 1)
    loss = torch.nn.functional.cross_entropy(logits, ids[:, 1:].flatten())
    expected = torch.autograd.grad(loss, list(dict.fromkeys(matrices(model))))

    new = training.NewEmbeddings(model, 30, 48)
    new.write([torch.zeros_like(each) for each in new.parameters])  # Only `parameters` may count.
    found = new.loss(next_token_batch(training, ids))
    found.backward()
    torch.testing.assert_close(found, loss)
    torch.testing.assert_close([p.grad for p in new.parameters], [g[30:48] for g in expected])
    assert all(weight.grad is None for weight in model.parameters())


def test_a_bfloat16_model_has_float32_parameters(torch, training):
    """On a GPU, such a model keeps its dtype."""
    model = of_family(torch, "phi", 50).bfloat16()
    batch = next_token_batch(training, torch.randint(50, (2, 12)))

    def gradient():
        new = training.NewEmbeddings(model, 30, 50)
        return torch.cat(torch.autograd.grad(new.loss(batch), new.parameters))

    rounded = gradient()
    model.float()
    assert rounded.dtype == torch.float32
    assert (rounded - gradient()).norm() < 0.1 * rounded.norm()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_retention_loss_is_what_new_tokens_take_from_a_text(torch, training, family):
    model, english = of_family(torch, family, 50), torch.arange(20)
    logits = model(english[None]).logits[0]
    loss = (logits.logsumexp(-1) - logits[:, :30].logsumexp(-1)).mean()
    loss.backward()
    expected = model.lm_head.weight.grad[30:]
    new = training.NewEmbeddings(model, 30, 50)
    found = training.RetentionLoss(new, [english])()
    found.backward()
    torch.testing.assert_close(found, loss)
    torch.testing.assert_close(new.parameters[-1].grad, expected)


def test_a_token_with_no_gradient_moves_with_its_groups(torch, training):
    """Adam's first step has the size of its rate: 1 alone, 2 for all, and 1 for each end piece."""
    embeddings = torch.zeros(4, 1, requires_grad=True)
    optimizer = training.GroupedSoap(embeddings, [[1, 2], [1, 3], [4, 2], [5, 6]], lr=0.1)
    for gradient in (float("nan"), 0.0, 7.0):  # The first two are skipped.
        embeddings.grad = torch.tensor([[gradient], [0], [0], [0]])
        optimizer.step()
    assert embeddings.flatten().tolist() == pytest.approx([-0.5, -0.3, -0.3, -0.2])


def test_the_best_state_is_kept_and_not_the_last(torch, training):
    new = training.NewEmbeddings(of_family(torch, "untied", 50), 30, 50)
    sampler = training.BatchSampler(np.arange(50, dtype=np.int32), 2, 16)
    states, losses = [], iter([3.0, 1.0, 2.0])

    def validation_loss():
        states.append(new.read())
        return next(losses)

    with torch.no_grad():  # The caller's mode does not stop the training.
        run = training.train_embeddings(
            new,
            training.optimizers_for(new, [[1]] * 20),
            lambda: new.loss(sampler.batch()),
            validation_loss,
            minutes=0.25,
            report=lambda fraction: None,
            stop=Event(),
            clock=count().__next__,
        )
    assert run.curve == [(0, 3), (10 / 60, 1), (15 / 60, 2)]
    torch.testing.assert_close(run.best, states[1], rtol=0, atol=0)
    assert not torch.equal(new.read()[0], run.best[0])
