"""Real sentence-transformers models, small enough to make and export in a moment."""

import string

WINDOW = 32


def save_tiny_model(
    folder, *, seed=0, include_prompt=True, kind="bert", layers=1, pooling="mean", **settings
):
    """A transformer with random weights, which reads a character as a token."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import AutoConfig, AutoModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits + ":."
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    torch.manual_seed(seed)
    config = AutoConfig.for_model(
        kind,
        pad_token_id=0,
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=64,
    )
    network = AutoModel.from_config(config)
    for name, values in network.named_parameters():
        if name.endswith("bias"):
            # They start as zeros, which an export leaves out.
            torch.nn.init.normal_(values, std=0.002)
    network.save_pretrained(folder)
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    modules = [
        Transformer(str(folder), max_seq_length=WINDOW),
        Pooling(32, pooling, include_prompt=include_prompt),
    ]
    model = SentenceTransformer(modules=modules, device="cpu", **settings)
    model.save(str(folder), create_model_card=False)
    return folder
