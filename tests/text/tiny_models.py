"""Transformers with random weights, and tokenizers of each common sort, trained on a few synthetic texts."""

import tokenizers
import torch
import transformers
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
AWKWARD = f"  Cafe\u0301 naïve, isn't  it?! 我很喜欢 {FAMILY}\U0001f44d\U0001f3fd unbelievably\ngood "
_CORPUS = ["the room was clean and the staff good", "a bad, dirty room isn't nice. naïve cafe?! 我很喜欢 我很喜欢"]
_SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
_SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 8, "initializer_range": 0.4}


def tokenizer_of(sort, framed=True):
    settings = {"special_tokens": _SPECIAL, "show_progress": False}
    if sort == "bytes":
        tokenizer = tokenizers.Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = trainers.BpeTrainer(vocab_size=300, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **settings)
        tokenizer.train_from_iterator(_CORPUS, trainer)
    elif sort == "sentence pieces":
        tokenizer = tokenizers.Tokenizer(models.BPE(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.NFKC()
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.train_from_iterator(_CORPUS, trainers.BpeTrainer(vocab_size=60, **settings))
    else:
        letters = "abcdefghijklmnopqrstuvwxyz.,"
        pieces = [*_SPECIAL, "the", "room", "was", "good", "bad", *letters, *(f"##{letter}" for letter in letters)]
        tokenizer = tokenizers.Tokenizer(models.WordPiece({piece: place for place, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if not framed:
        return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]")
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]", cls_token="[CLS]")


def tiny_pipeline(sort="word pieces", family="Bert", classes=("no", "yes"), positions=128, seed=0):
    """A GPT2 has no special tokens, not even for padding."""
    tokenizer = tokenizer_of(sort, framed=family != "GPT2")
    torch.manual_seed(seed)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(tokenizer), max_position_embeddings=positions, id2label=dict(enumerate(classes)),
        pad_token_id=tokenizer.pad_token_id, bos_token_id=None, eos_token_id=None, intermediate_size=8, **_SIZES,
    )  # fmt: skip
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    return transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")


def logits_of(pipeline, text):
    with torch.no_grad():
        return pipeline.model(**pipeline.tokenizer(text, return_tensors="pt")).logits[0].double().numpy()
