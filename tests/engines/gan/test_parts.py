"""The maths that is written by hand, against plain statements of it."""

from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from duosynth.engines.gan import stepwise
from duosynth.engines.gan.conditions import Conditions
from duosynth.engines.gan.ctgan import CtganGame, CtganSettings
from duosynth.engines.gan.devices import CPU
from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.game import RealRows, gradient_penalty, slopes_between
from duosynth.engines.gan.mixture import Method, Mixture
from duosynth.engines.gan.recurrent import RecurrentGenerator
from duosynth.engines.gan.segments import Segments
from duosynth.engines.gan.tgan import TganGame, TganSettings
from duosynth.engines.gan.weights import Dice
from duosynth.engines.gan.wtgan import WtganGame, WtganSettings
from duosynth.synthesizer.scoring import resemblance
from duosynth.tables.matrix import Field, Matrix

METHODS = get_args(Method)
FIELDS = (Field(name="x"), Field(name="a", levels=4), Field(name="y"), Field(name="b", levels=2))


def table(seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    a = rng.choice(4, rows, p=[0.9, 0.09, 0.01, 0])
    x = rng.normal(size=rows)
    y = np.where(rng.random(rows) < 0.4, 0, 50 + x)
    return Matrix(FIELDS, np.column_stack([x, a, y, x > 0]))


def encoded(rows):
    return Encoding.fit(rows, 5, 4, "likeliest", Segments())


@pytest.mark.parametrize("method", METHODS)
def test_a_mixture_finds_separate_modes_and_a_common_value(method):
    rng = np.random.default_rng(0)
    values = np.r_[np.zeros(5000), rng.normal(-40, 2, 3000), rng.normal(70, 5, 2000)]
    drawn = Mixture.fit(values, 5, None, method).draw(50_000, rng)
    assert (drawn == 0).mean() == pytest.approx(0.5, abs=0.01)
    for part, share, mean, deviation in ((drawn < 0, 0.3, -40, 2), (drawn > 0, 0.2, 70, 5)):
        assert part.mean() == pytest.approx(share, abs=0.01)
        assert (drawn[part].mean(), drawn[part].std()) == pytest.approx((mean, deviation), abs=0.6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("others", [np.zeros(300), np.linspace(0, 1, 300), np.empty(0)])
def test_no_mode_sits_on_a_lone_value(others, method):
    mixture = Mixture.fit(np.append(others, 1000.0), 10, None, method)
    assert mixture.means.max() < 250


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("held", [2, 10, 90])
@pytest.mark.parametrize("placeholder", [-999_999_999, np.finfo(float).max])
def test_a_far_placeholder_does_not_blur_the_other_values(placeholder, held, method):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(50, 5, 3000), np.full(held, placeholder))
    drawn = Mixture.fit(values, 10, None, method).draw(50_000, rng)
    assert drawn[drawn != placeholder].std() == pytest.approx(5, rel=0.1)
    assert (drawn == placeholder).mean() == pytest.approx((held >= 5) * held / len(values), rel=0.3)


@pytest.mark.parametrize("method", METHODS)
def test_one_customers_far_values_get_no_mode(method):
    values = np.append(np.random.default_rng(0).normal(50, 5, 300), 48_000 + np.arange(6))
    owners = np.arange(len(values)).clip(max=300)
    assert Mixture.fit(values, 10, None, method, owners).means.max() < 100


def test_banded_modes_reach_far_into_each_tail():
    values = np.random.default_rng(0).standard_t(2, 20_000)
    drawn = Mixture.fit(values, 10, None, "banded").draw(400_000, np.random.default_rng(1))
    shares = [0.002, 0.02, 0.25, 0.75, 0.98, 0.998]
    assert np.quantile(drawn, shares) == pytest.approx(np.quantile(values, shares), rel=0.2)


@given(
    st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=200),
    st.booleans(),
    st.sampled_from(METHODS),
)
def test_any_numbers_encode_to_finite_vectors(values, soft, method):
    rows = Matrix((Field(name="x"),), np.array(values * 3)[:, None])
    encoding = Encoding.fit(rows, 5, 2, method, Segments())
    vectors = encoding.encode_numbers(rows.values, np.random.default_rng(0), soft=soft).T
    assert vectors.abs().max() <= 1
    assert np.allclose(vectors[1:].sum(dim=0), 1)
    assert np.isfinite(encoding.decode(vectors)).all()


def test_decoding_undoes_encoding():
    rows = table()
    encoding = encoded(rows)
    numbers = encoding.encode_numbers(rows.values, np.random.default_rng(0), soft=False)
    vectors = torch.cat(RealRows(encoding, numbers, rows.values, CPU).take(torch.arange(len(rows))))
    assert np.isclose(encoding.decode(vectors), rows.values, atol=1e-5).all(axis=1).mean() > 0.995


def test_conditions_follow_log_counts_in_training_and_counts_in_sampling():
    rows, dice = table(), Dice(0, CPU)
    encoding = encoded(rows)
    conditions = Conditions(encoding, CPU)
    b, a = np.split(encoding.counts, [2])
    for balanced, weigh in ((True, np.log1p), (False, np.asarray)):
        chosen = conditions.draw(40_000, dice, balanced=balanced)
        expected = np.r_[weigh(b) / weigh(b).sum(), weigh(a) / weigh(a).sum()] / 2
        assert np.bincount(chosen, minlength=6) / 40_000 == pytest.approx(expected, abs=0.01)
        assert 5 not in chosen

    real = RealRows(encoding, torch.zeros(len(rows), 0), rows.values, CPU)
    conditions.index(real.codes)
    _, categories = real.take(conditions.rows_with(chosen, dice))
    assert ((categories * conditions.vectors(chosen)).sum(dim=0) == 1).all()


def test_folded_batch_norm_gives_what_batch_norm_gave():
    rows = table()
    game = CtganGame(encoded(rows), CtganSettings(generator_layers=(16, 16)), CPU)
    game.load(rows.values, np.random.default_rng(0))
    flat = game.generator.initial(Dice(0, CPU))
    training = game.deal(game.generator.unpack(flat), 4000, Dice(1, CPU)).fake[:2]
    frozen = game.generator.unpack(game.freeze(flat, Dice(1, CPU)))
    sampled = game.generate(frozen, 4000, Dice(1, CPU))[:2]
    # The same noise, so rows differ only where their conditions happen to.
    assert torch.isclose(training, sampled, atol=1e-3).all(dim=0).float().mean() > 0.4


def test_the_gradient_penalty_of_a_linear_critic():
    real, fake, slope = torch.zeros(2, 8), torch.ones(2, 8), torch.tensor([[3.0, 4.0]])
    slopes = slopes_between(slope.matmul, real, fake, Dice(0, CPU))
    assert gradient_penalty(slopes) == pytest.approx((5 - 1) ** 2)


def test_ctgans_critic_learns_as_a_plainly_written_one_would():
    rows = table()
    game = CtganGame(encoded(rows), CtganSettings(critic_layers=(16, 8), pack=1), CPU)
    game.load(rows.values, np.random.default_rng(0))
    dice = Dice(0, CPU)
    dealt = game.deal(game.generator.unpack(game.generator.initial(dice)), 40, dice)
    flat = dice.normal(game.critic.size).requires_grad_()
    critic = game.critic.unpack(flat)

    def score(signal):
        for at in "01":
            signal = critic["layer" + at] @ signal + critic["bias" + at]
            signal = torch.nn.functional.leaky_relu(signal, 0.2)
        return critic["verdict"] @ signal

    penalty = gradient_penalty(slopes_between(score, dealt.real, dealt.fake, Dice(1, CPU)))
    plain = (score(dealt.fake) - score(dealt.real)).mean() + 10 * penalty
    loss = game.critic_loss(critic, dealt.real, dealt.fake, Dice(1, CPU))
    (wanted,), (found,) = (torch.autograd.grad(value, flat) for value in (plain, loss))
    assert torch.allclose(found, wanted, rtol=1e-3, atol=1e-2)


def test_diversity_sums_closeness_to_the_other_rows_of_a_group():
    game = TganGame(encoded(table()), TganSettings(diversity_rows=4), CPU)
    projected = 0.1 * Dice(0, CPU).normal(100, 12)
    groups = projected.view(10, 10, 3, 4).permute(0, 2, 3, 1)
    expected = torch.cdist(groups, groups, p=1).neg().exp().sum(dim=-1).flatten(1) - 1
    assert torch.allclose(game._diversity(projected), expected, atol=1e-5)


def test_the_critic_is_shown_each_number_whole():
    rows, encoding = table(), encoded(table())
    game = WtganGame(encoding, WtganSettings(), CPU)
    game.load(rows.values, np.random.default_rng(0))
    dealt = game.deal(
        game.generator.unpack(game.generator.initial(Dice(0, CPU))), 500, Dice(1, CPU)
    )
    real = rows.values[:, encoding.numbers]
    for batch in (dealt.real, dealt.fake):
        vectors, values = batch.split([encoding.width, 2])
        standard = (encoding.decode(vectors)[:, encoding.numbers] - real.mean(0)) / real.std(0)
        assert values.sinh().T.numpy() == pytest.approx(standard, abs=0.01)


class StackedAttention:
    def __init__(self, shares, like):
        self.shares, self.states = shares, []

    def after(self, step, hidden):
        self.states.append(hidden)
        return torch.tensordot(self.shares[step, : step + 1], torch.stack(self.states), dims=1)


@pytest.mark.parametrize(("hard", "plain"), [(False, False), (True, False), (False, True)])
def test_the_compiled_and_the_gpu_generator_match_a_plain_one(monkeypatch, hard, plain):
    # Twelve steps, so that attention reaches back past one block of states.
    wide = Matrix(FIELDS * 2, np.hstack([table(0).values, table(1).values]))
    settings = TganSettings(lstm_size=6, plain=plain)
    generator = RecurrentGenerator(encoded(wide), settings, hard=hard)
    flat = (0.3 * Dice(0, CPU).normal(generator.network.size)).requires_grad_()

    def in_steps(weights, rows, dice):
        return stepwise.write(generator.plan, generator.terms(weights, rows, dice))

    def outputs_and_gradient(write):
        vectors = write(generator.network.unpack(flat), 7, Dice(1, CPU))
        loss = (vectors * Dice(2, CPU).normal(*vectors.shape)).sum()
        return vectors, torch.autograd.grad(loss, flat)[0]

    found = [outputs_and_gradient(write) for write in (generator, generator, in_steps)]
    with torch.no_grad():
        sampled = generator(generator.network.unpack(flat), 7, Dice(1, CPU))
    monkeypatch.setattr(stepwise, "_Attention", StackedAttention)
    vectors, gradient = outputs_and_gradient(in_steps)
    assert torch.allclose(sampled, vectors, atol=1e-4)
    for ours in found:
        assert torch.allclose(ours[0], vectors, atol=1e-4)
        assert torch.allclose(ours[1], gradient, atol=1e-4, rtol=1e-3)
    assert all(part.any() for part in generator.network.unpack(gradient).values())


def test_the_epoch_score_prefers_the_true_source_to_near_misses():
    validation, fresh = table(1, rows=500), table(2)
    independent = np.random.default_rng(0).permuted(fresh.values, axis=0)
    narrow = fresh.values * [0.5, 1, 1, 1]
    one_row = np.tile(fresh.values[0], (100, 1))
    for wrong in (independent, narrow, one_row):
        assert resemblance(Matrix(FIELDS, wrong), validation) < 1.5 * resemblance(fresh, validation)
    assert resemblance(validation, validation) == 0
