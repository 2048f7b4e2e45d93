"""The reviewer: shows a packet to a model. It has no repository, shell or submission."""
